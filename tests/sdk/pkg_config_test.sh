#!/usr/bin/env bash
# pkg-config alone gives the flags for a program and for a plugin.
# shellcheck source=tests/sdk/common.sh
source "$(dirname "$0")/common.sh"
install_and_move

# No other package's file is in reach.
export PKG_CONFIG_LIBDIR=$WORK/moved/lib/pkgconfig PKG_CONFIG_PATH=
pkg-config --validate moved/lib/pkgconfig/*.pc
read -ra flags <<<"$CXXFLAGS $(pkg-config --cflags --libs ferrule-tinyfoa)"
"$CXX" -std=c++20 "$SOURCE_DIR/tests/sdk/consumer/train.cpp" -o train "${flags[@]}" \
  "-Wl,-rpath,$(pkg-config --variable=libdir ferrule)"
contains "$(./train)" "learned with $WORK/moved/lib/ferrule/"

read -ra flags <<<"$(pkg-config --cflags --libs ferrule-api)"
lacks "${flags[*]}" " -l"
"$CC" -std=c99 -fsyntax-only "${flags[@]}" "$SOURCE_DIR/examples/c_plugin/plugin.c"
[[ -f $(pkg-config --variable=plugindir ferrule-api)/backends.toml ]] || fail "plugindir is wrong"
