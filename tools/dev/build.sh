# shellcheck shell=bash
# The commands that use the ordinary build, in build/.

readonly MEMORY_PER_JOB_KIB=$((1536 * 1024))
readonly FASHION_MNIST=/usr/share/datasets/fashion-mnist

job_count() {
  if [[ -n ${CMAKE_BUILD_PARALLEL_LEVEL:-} ]]; then
    echo "$CMAKE_BUILD_PARALLEL_LEVEL"
    return
  fi
  local jobs memory_kib container_limit
  jobs=$(nproc)
  memory_kib=$(awk '/^MemAvailable:/ { print $2 }' /proc/meminfo)
  container_limit=$(cat /sys/fs/cgroup/memory.max 2>/dev/null || true)
  if [[ $container_limit =~ ^[0-9]+$ ]] && ((container_limit / 1024 < memory_kib)); then
    memory_kib=$((container_limit / 1024))
  fi
  if ((memory_kib / MEMORY_PER_JOB_KIB < jobs)); then jobs=$((memory_kib / MEMORY_PER_JOB_KIB)); fi
  echo $((jobs > 0 ? jobs : 1))
}

is_generated() { [[ -f $1/build.ninja || -f $1/Makefile ]]; }

# A configure that never finished, or one made before the checkout moved, cannot be reused.
is_reusable() {
  is_generated "$1" &&
    [[ $(sed -n 's/^CMAKE_HOME_DIRECTORY:INTERNAL=//p' "$1/CMakeCache.txt" 2>/dev/null) -ef $ROOT ]]
}

# configure DIRECTORY [OPTION...] keeps the generator and the other options of an existing build.
configure() {
  local directory=$1 options=("${@:2}")
  # The loader finds a program's libraries through /proc/self/exe.
  [[ -e /proc/self/exe ]] || fail 1 "/proc is not mounted. In a chroot, run: mount -t proc proc /proc"
  if ! is_reusable "$directory"; then
    rm -f "$directory/Makefile"
    options+=(--fresh -G Ninja)
  fi
  cmake -S . -B "$directory" --log-level=WARNING -DCMAKE_BUILD_TYPE=Release "${options[@]}" >/dev/null
}

run_build() {
  install_packages "${BUILD_PACKAGES[@]}" "$@"
  # Once on, the tests stay on: without them Ninja would forget their headers and recompile them.
  if is_generated build; then configure build; else configure build -DFERRULE_BUILD_TESTS=OFF; fi
  cmake --build build --parallel "$(job_count)" --target ferrule_cli
}

run_demo() {
  run_build "${DATA_PACKAGES[@]}"
  build/bin/ferrule backends
  build/bin/ferrule train --data "$FASHION_MNIST" --layers 2 --width 512 --epochs 1
}

run_package() {
  run_build "${PACKAGING_PACKAGES[@]}"
  cmake --build build --parallel "$(job_count)" --target ferrule_product
  cpack --config build/CPackConfig.cmake
  local wheel
  build_wheel
  say "made $wheel"
}

run_bench() {
  if [[ ! " $* " =~ \ (--help|-h|--page-only)\  ]]; then
    run_build "${BENCH_PACKAGES[@]}" "${DATA_PACKAGES[@]}" "${TEST_PACKAGES[@]}" "${DOWNLOAD_PACKAGES[@]}"
    # The tests' fixtures fetch and quantize SmolLM2.
    configure build -DFERRULE_BUILD_TESTS=ON
    cmake --build build --parallel "$(job_count)" --target ferrule_eager_op
    stage_package
  fi
  cd "$CALLER_DIR" || exit
  CMAKE_BUILD_PARALLEL_LEVEL=$(job_count) exec python3 -B "$ROOT/bench/compare/main.py" "$@"
}

run_test() {
  local argument arguments=() exclusion=(--label-exclude '^models$')
  for argument in "$@"; do
    if [[ $argument == --models ]]; then exclusion=(); else arguments+=("$argument"); fi
  done
  install_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}" "${DATA_PACKAGES[@]}"
  ((${#exclusion[@]})) || install_packages "${DOWNLOAD_PACKAGES[@]}"
  configure build -DFERRULE_BUILD_TESTS=ON
  cmake --build build --parallel "$(job_count)"
  ctest --test-dir build --parallel "$(job_count)" --output-on-failure --no-tests=error \
    "${exclusion[@]}" "${arguments[@]}"
}
