#!/usr/bin/env bash
# A plugin author's C project runs conformance in its own CTest, and fails it once it is wrong.
# shellcheck source=tests/sdk/common.sh
source "$(dirname "$0")/common.sh"
install_and_move

cp -r moved/share/ferrule/examples/c_plugin .
cmake -S c_plugin -B build "-DCMAKE_PREFIX_PATH=$WORK/moved"
cmake --build build
ctest --test-dir build --no-tests=error --output-on-failure

sed -i 's/x >= (float)/x > (float)/' c_plugin/plugin.c
cmake --build build
if ctest --test-dir build; then fail "a plugin whose ge excludes its bound passed"; fi
