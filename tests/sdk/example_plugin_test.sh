#!/usr/bin/env bash
# The steps of docs/writing-a-backend.md, against a moved installation.
# shellcheck source=tests/sdk/common.sh
source "$(dirname "$0")/common.sh"
install_and_move

cp moved/share/ferrule/examples/c_plugin/plugin.c .
(($(wc -l <plugin.c) < 150)) || fail "the example has outgrown 150 lines"
cc -std=c99 -pedantic -Wall -Wextra -Werror -fsyntax-only -I moved/include plugin.c
cc -std=c99 -shared -fPIC -I moved/include plugin.c -lm
mv a.out libexample.so
moved/bin/ferrule conformance ./libexample.so
cc -std=c99 -shared -fPIC -I moved/include moved/share/ferrule/examples/device_plugin/plugin.c -o device.so
moved/bin/ferrule conformance ./device.so --only gather

mv libexample.so moved/lib/ferrule/
printf '[backends.example]\nlibrary = "../libexample.so"\n' \
  >moved/lib/ferrule/backends.d/example.toml
moved/bin/ferrule conformance example --only clamp
check_training "$WORK/moved" --backend example,highway,reference
