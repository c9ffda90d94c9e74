#!/usr/bin/env bash
# A moved installation refers to no folder of the build, and its headers need no others.
# shellcheck source=tests/sdk/common.sh
source "$(dirname "$0")/common.sh"
install_and_move

[[ -s moved/share/doc/ferrule/LICENSE ]] || fail "the licence is missing"
# A checkout at /ferrule is not what lib/ferrule/ means.
if grep -rIlP "((?<![\w.}])|-[IL])(\Q$SOURCE_DIR\E|\Q$BUILD_DIR\E|\Q$WORK\E)/" moved; then
  fail "these files hold an absolute path"
fi
for binary in moved/bin/ferrule moved/lib/lib*.so moved/lib/ferrule/*.so; do
  lacks "$(readelf --dynamic "$binary")" "$BUILD_DIR/"
done
contains "$(readelf --dynamic moved/lib/libferrule.so)" "soname: [libferrule.so."
contains "$(ldd moved/bin/ferrule)" "$WORK/moved/bin/../lib/libferrule.so."

[[ $(ls moved/include) == ferrule ]] || fail "headers lie outside include/ferrule"
while read -r header; do
  case $header in
    ferrule/*) [[ -f moved/include/$header ]] || fail "$header is included but not installed" ;;
    */*) fail "a public header includes $header" ;;
  esac
done < <(grep -rhoP '^#include [<"]\K[^>"]+' moved/include | sort -u)

if ((WITH_BLAS)); then
  contains "$(moved/bin/ferrule backends --backend blas,highway)" "chain: blas"
fi
