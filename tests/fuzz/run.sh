#!/usr/bin/env bash
# Builds the named fuzzers (default: all) in build-fuzz/, and runs each under ASan and UBSan.
set -euo pipefail

readonly BUILD=build-fuzz
readonly JOBS=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
readonly FLAGS='-O1 -gline-tables-only -fdebug-compilation-dir=. -fno-omit-frame-pointer'\
' -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS'

fail_usage() {
  printf '%s\nUsage: tests/fuzz/run.sh [--seconds N] [NAME...]\nNames: %s\n' "$1" "${known[*]}" >&2
  exit 2
}

build() {
  cmake -S . -B $BUILD -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=None \
    -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 \
    -DCMAKE_C_FLAGS="$FLAGS" -DCMAKE_CXX_FLAGS="$FLAGS" \
    -DFERRULE_BUILD_TESTS=ON -DFERRULE_LIBFUZZER=ON >/dev/null
  # The debug information holds no absolute path, so checkouts can share cached objects.
  CCACHE_NOHASHDIR=1 cmake --build $BUILD --parallel "$JOBS" --target "${names[@]/%/_fuzzer}"
}

# Prints one line of figures, or else the finding.
fuzz() {
  local name=$1 folder=$BUILD/fuzz/$1 options=() status=0
  mkdir -p "$folder/corpus"
  [[ ! -f tests/fuzz/$name.dict ]] || options+=("-dict=tests/fuzz/$name.dict")
  local TIMEFORMAT='%3U %3S'
  {
    time TMPDIR=$scratch UBSAN_OPTIONS=print_stacktrace=1 "$BUILD/tests/${name}_fuzzer" \
      "--seeds=$folder/corpus" "--cpu-seconds=$seconds" -malloc_limit_mb=64 -rss_limit_mb=2048 \
      -print_final_stats=1 "-artifact_prefix=$folder/" "${options[@]}" "$folder/corpus" \
      >"$folder/log" 2>&1 || status=$?
  } 2>"$folder/time"
  if ((status)); then
    grep -av '^#[0-9]' "$folder/log" | tail -n 80 >&2
    echo "$name: FAILED; the whole log is $folder/log"
    return 1
  fi
  local user system runs edges
  read -r user system < <(tr -d '.,' <"$folder/time")
  local used=$(((10#$user + 10#$system + 500) / 1000))
  runs=$(sed -n 's/^stat::number_of_executed_units: *//p' "$folder/log")
  edges=$(grep -ao ' cov: [0-9]*' "$folder/log" | tail -n 1)
  echo "$name: no finding in $runs inputs and $used CPU seconds; ${edges##* } edges"
}

cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/../.."
known=(tests/fuzz/*_fuzzer.cpp)
known=("${known[@]##*/}")
known=("${known[@]%_fuzzer.cpp}")

seconds=600 names=()
while (($#)); do
  if [[ $1 == --seconds ]]; then
    [[ ${2:-} =~ ^[1-9][0-9]{0,8}$ ]] || fail_usage "--seconds needs a whole number from 1 up"
    seconds=$2
    shift
  elif [[ -f tests/fuzz/$1_fuzzer.cpp ]]; then
    names+=("$1")
  else
    fail_usage "there is no fuzzer or option '$1'"
  fi
  shift
done
((${#names[@]})) || names=("${known[@]}")

build
# Each input is written to a file, which is far quicker in memory.
scratch=$(mktemp -d -p /dev/shm ferrule-fuzz-XXXXXX)
trap 'rm -rf "$scratch"' EXIT
export BUILD scratch seconds
export -f fuzz
# shellcheck disable=SC2016  # The inner shell expands it.
printf '%s\n' "${names[@]}" | xargs -P "$JOBS" -n 1 bash -c 'fuzz "$1"' - || exit 1
