#!/usr/bin/env bash
# A separate project trains through FetchContent of a local Git URL.
# shellcheck source=tests/sdk/common.sh
source "$(dirname "$0")/common.sh"
unset "${!GIT_@}"

mkdir repository
tar -C "$SOURCE_DIR" --exclude=.git --exclude='./build*' --exclude-tag-all=CMakeCache.txt -cf - . |
  tar -C repository --no-same-owner -xf -
export GIT_CONFIG_GLOBAL=/dev/null
git -C repository init --quiet --initial-branch=main
git -C repository add --all
git -C repository -c user.name=test -c user.email= commit --quiet --message=Snapshot

cp -r "$SOURCE_DIR/tests/sdk/consumer" .
options=(-S consumer "-DFERRULE_URL=file://$WORK/repository" -DFERRULE_VULKAN=OFF)
# With no build type of its own, the project would notice ours.
env -u CMAKE_BUILD_TYPE cmake "${options[@]}" -B fetch

# ccache knows sources by their path from the build folder. So the clone is built from a folder
# inside it, as the main build is, and costs seconds instead of minutes.
clone=$WORK/fetch/_deps/ferrule-src
export CCACHE_BASEDIR=$clone
cmake "${options[@]}" -B "$clone/build" "-DFETCHCONTENT_SOURCE_DIR_FERRULE=$clone" \
  "-DFERRULE_WARNINGS_AS_ERRORS=$WARNINGS_AS_ERRORS" "-DFERRULE_UNITY_DIR=$clone/build/unity" \
  "-DCMAKE_CXX_COMPILER_LAUNCHER=$(command -v ccache || true)"
cmake --build "$clone/build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-1}" --target train
contains "$("$clone/build/programs/train")" "learned with $clone/build/_deps/ferrule-build/lib/"

cmake --build "$clone/build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-1}"
ctest --test-dir "$clone/build" --no-tests=error --output-on-failure
contains "$(ctest --test-dir "$clone/build" --show-only)" "Total Tests: 1"
cmake --install "$clone/build" --prefix "$WORK/installed"
[[ ! -e installed ]] || fail "our install rules joined the project's"
