# shellcheck shell=bash
# `./dev check` and `./dev fuzz`: other compilers, instrumentation and CPUs.

# An emulated kernel can take far longer than the suite's default allows.
readonly EMULATED_TIMEOUT=600

# build_preset PRESET TARGET [OPTION...] builds in build-PRESET.
build_preset() {
  local fresh=()
  is_reusable "build-$1" || fresh=(--fresh)
  cmake --preset "$1" --log-level=WARNING "${fresh[@]}" "${@:3}" >/dev/null
  # Sources have relative paths in the debug information, so checkouts can share cached objects.
  CCACHE_NOHASHDIR=1 cmake --build "build-$1" --parallel "$(job_count)" --target "$2"
}

# test_preset PRESET TARGET [CTEST_ARGUMENT...]
test_preset() {
  install_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}" "${DATA_PACKAGES[@]}"
  build_preset "$1" "$2"
  ctest --preset "$1" --parallel "$(job_count)" "${@:3}"
}

# check_highway_backend TARGET [ARG...] runs the suite with ARGs, and the case files, through the
# command in the array `ferrule`, whose highway backend must have chosen TARGET.
check_highway_backend() {
  unset FERRULE_CONFIG FERRULE_BACKEND
  local -x XDG_CONFIG_HOME=/nonexistent
  local report conformance=(conformance highway --timeout "$EMULATED_TIMEOUT" --failures build/failures)
  report=$("${ferrule[@]}" backends --json)
  [[ $report =~ \"target\":\ ?\"($1)\" ]] || fail 1 "highway did not choose $1: $report"
  say "highway runs on ${BASH_REMATCH[1]}"
  "${ferrule[@]}" "${conformance[@]}" "${@:2}"
  "${ferrule[@]}" "${conformance[@]}" --cases tests/cases
}

check_asan() { test_preset asan all "$@"; }

check_tsan() { test_preset tsan test_threads "$@"; }

check_clang() {
  install_packages "${CLANG_PACKAGES[@]}"
  test_preset clang all "$@"
}

check_highway() {
  (($# <= 1)) || fail 2 "check highway takes one PREFIX at most"
  local prefix=${1:-$CACHE_DIR/highway-$NEWEST_HIGHWAY} package
  [[ $prefix == /* ]] || prefix=$CALLER_DIR/$prefix
  (($#)) || install_once "$prefix" make_newest_highway "$prefix"
  # Given only a prefix, CMake would fall back on the system's Highway.
  package=$(find "$prefix" -name hwy-config.cmake -printf %h -quit 2>/dev/null || true)
  [[ $package ]] || fail 2 "$prefix holds no Highway: found no hwy-config.cmake below it"
  run_build
  build_preset highway ferrule_highway "-Dhwy_DIR=$package"
  local plugin=$ROOT/build-highway/lib/ferrule/libferrule_highway.so
  # All versions have one soname, so $LD_LIBRARY_PATH could swap the library.
  [[ $(ldd "$plugin") != *libhwy* || $(ldd "$plugin") == *"=> $prefix"* ]] ||
    fail 1 "the plugin would not load the Highway of $prefix: $(ldd "$plugin" | grep libhwy)"
  build/bin/ferrule conformance "$plugin" --failures build-highway/failures
  build/bin/ferrule conformance "$plugin" --failures build-highway/failures --cases tests/cases
}

check_aarch64() {
  install_packages "${BUILD_PACKAGES[@]}" "${AARCH64_PACKAGES[@]}" "${EMULATOR_PACKAGES[@]}"
  local sysroot
  sysroot=$CACHE_DIR/aarch64-$(cksum <<<"${LIBRARY_PACKAGES[*]}" | cut -d' ' -f1)
  install_once "$sysroot" make_aarch64_sysroot "$sysroot"
  build_preset aarch64 ferrule_cli "-DCMAKE_SYSROOT=$sysroot"
  # The A53 is Armv8.0, so any later instruction faults. qemu keeps a record of each page that was
  # ever mapped, so without -R, which reuses addresses, the cases past 4 GiB exhaust the memory.
  local ferrule=(qemu-aarch64 -cpu cortex-a53 -R 256G -L "$sysroot" build-aarch64/bin/ferrule)
  check_highway_backend NEON "$@"
  ferrule[2]=cortex-a76
  (($#)) || set -- --only 'linear/*q*/*,linear/*fp4/*,cast/*q*/*,cast/*fp4/*'
  check_highway_backend NEON_DOT "$@"
}

check_no_avx() {
  [[ $(uname -m) == x86_64 ]] || fail 1 "check no-avx needs an x86-64 machine"
  run_build "${EMULATOR_PACKAGES[@]}"
  if (($# == 0)); then
    # qemu-x86_64 cannot take -R, so the cases that end in _gib run on this CPU, in the same code.
    local target
    for target in sse4 scalar; do
      printf '[backends.highway.options]\nmax_target = "%s"\n' $target >build/max_target.toml
      build/bin/ferrule conformance highway --config build/max_target.toml --only '*_gib' \
        --failures build/failures
    done
    set -- --only '*/*[!b],*/*[!i]b'
  fi
  # Nehalem has SSE4 and no AES.
  local ferrule=(qemu-x86_64 -cpu Nehalem build/bin/ferrule)
  check_highway_backend SSE4 "$@"
  # The first x86-64 CPUs, with little more than SSE2.
  ferrule=(qemu-x86_64 -cpu Opteron_G1 build/bin/ferrule)
  check_highway_backend 'SCALAR|EMU128' "$@"
  ferrule[2]=Haswell,-aes
  check_highway_backend AVX2 --only '*/typical'
}

check_vulkan() { run_test --models -R '^vulkan\.' "$@"; }

check_cortex_m4() {
  (($# == 0)) || fail 2 "check cortex-m4 takes no arguments"
  run_build "${CORTEX_M_PACKAGES[@]}" "${DATA_PACKAGES[@]}"
  python3 -B tests/export/cortex_m4.py build/bin/ferrule
}

check_accuracy() {
  run_build "${DATA_PACKAGES[@]}"
  local versions="${ACCURACY_PEERS[*]} ${ACCURACY_SETS[*]}" venv
  venv=$CACHE_DIR/accuracy-$(cksum <<<"$versions" | cut -d' ' -f1)
  [[ -x $venv/bin/python ]] || rm -f "$venv/complete"
  install_once "$venv" make_accuracy_tools "$venv"
  OMP_NUM_THREADS=1 "$venv/bin/python" -B tests/accuracy/main.py build/bin/ferrule "$@"
}

check_onnx() {
  install_wheel "${PYTHON_TEST_TOOLS[@]}"
  "$PACKAGE_ENV/bin/python" -B tests/onnx/node_tests.py build/bin/ferrule "$@"
}

run_check() {
  case ${1:-} in
    asan | tsan | clang | highway | aarch64 | no-avx | vulkan | cortex-m4 | onnx | accuracy | python | pip) "check_${1//-/_}" "${@:2}" ;;
    *) fail 2 "check takes one of asan, tsan, clang, highway, aarch64, no-avx, vulkan, cortex-m4, onnx, accuracy, python and pip${1:+, not \"$1\"}" ;;
  esac
}

run_fuzz() {
  install_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}" "${FUZZ_PACKAGES[@]}"
  cd "$CALLER_DIR" || exit
  CMAKE_BUILD_PARALLEL_LEVEL=$(job_count) exec bash "$ROOT/tests/fuzz/run.sh" "$@"
}
