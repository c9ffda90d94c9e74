#!/usr/bin/env bash
# A separate project trains through find_package, with none of our dependencies to be found.
# shellcheck source=tests/sdk/common.sh
source "$(dirname "$0")/common.sh"
install_and_move

cp -r "$SOURCE_DIR/tests/sdk/consumer" .
cmake -S consumer -B build "-Dferrule_DIR=$WORK/moved/lib/cmake/ferrule" \
  -DCMAKE_FIND_ROOT_PATH=/nonexistent -DCMAKE_FIND_ROOT_PATH_MODE_{PACKAGE,LIBRARY,INCLUDE}=ONLY
cmake --build build
contains "$(build/programs/train)" "learned with $WORK/moved/lib/ferrule/"
