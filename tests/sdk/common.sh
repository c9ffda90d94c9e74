# shellcheck shell=bash
# Sourced by each test, which then runs in an empty folder outside the tree.
set -euo pipefail

WORK=$(realpath "$(mktemp -d)")
readonly WORK
readonly FASHION_MNIST=/usr/share/datasets/fashion-mnist
trap 'rm -rf "$WORK"' EXIT
trap 'echo "${BASH_SOURCE[0]}:$LINENO: failed: $BASH_COMMAND" >&2' ERR
cd "$WORK"
unset FERRULE_CONFIG FERRULE_BACKEND LD_LIBRARY_PATH DESTDIR
export XDG_CONFIG_HOME=$WORK/config

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

skip() {
  echo "skipped: $*"
  exit 77
}

# contains TEXT PART
contains() { [[ $1 == *"$2"* ]] || fail "expected \"$2\" in: $1"; }

# lacks TEXT PART
lacks() { [[ $1 != *"$2"* ]] || fail "did not expect \"$2\" in: $1"; }

# Leaves an installation at $WORK/moved that was installed somewhere else.
install_and_move() {
  # Tests that run side by side would write the same manifest.
  flock "$BUILD_DIR/CMakeCache.txt" cmake --install "$BUILD_DIR" --prefix "$WORK/first" >/dev/null
  mv first moved
}

# check_training PREFIX [ARG...]: the command at PREFIX learns, with the plugins at PREFIX.
check_training() {
  local ferrule=$1/bin/ferrule result
  contains "$("$ferrule" backends --json)" "$1/lib/ferrule/libferrule_highway.so"
  result=$("$ferrule" train --data "$FASHION_MNIST" --limit 4000 --layers 1 --width 128 --json \
    "${@:2}")
  echo "$result"
  # Guessing gives 0.1.
  [[ $result =~ \"test_accuracy\":\ ?0\.[4-9] ]] || fail "$ferrule did not learn"
}
