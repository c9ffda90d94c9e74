# shellcheck shell=bash
# The wheel, and the checks of the Python package.

readonly STAGE=build/python/stage
readonly PACKAGE_ENV=build/python/env

# Has the ordinary build make the extension too.
configure_python() {
  local venv
  install_packages "${PYTHON_PACKAGES[@]}"
  use_venv wheel "${WHEEL_TOOLS[@]}"
  configure "$1" -DFERRULE_PYTHON=ON "-DPython_EXECUTABLE=$venv/bin/python" "${@:2}"
}

# The notices of the system's libraries, which auditwheel will copy into the wheel.
copy_notices() {
  local library package
  mkdir "$1/notices"
  find "$1" -type f \( -name '*.so*' -o -path '*/bin/*' \) -exec ldd {} + |
    awk '$2 == "=>" && $3 !~ /libferrule/ { print $3 }' | sort -u |
    while read -r library; do
      package=$(dpkg-query -S "*/$(basename "$(realpath "$library")")" 2>/dev/null || true)
      package=${package%%:*}
      [[ ! $package || $package == libc6 ]] || cp "/usr/share/doc/$package/copyright" "$1/notices/$package"
    done
}

# Lays out what build/ has compiled, by the rules that `pip install .` follows.
stage_package() {
  configure_python build
  cmake --build build --parallel "$(job_count)" --target ferrule_python_stubs
  rm -rf $STAGE
  cmake --install build --component python --strip --prefix $STAGE >/dev/null
}

# Sets `wheel`.
build_wheel() {
  local venv
  run_build "${PACKAGING_PACKAGES[@]}"
  stage_package
  use_venv wheel "${WHEEL_TOOLS[@]}"
  rm -f build/packages/*.whl
  copy_notices $STAGE/ferrule
  "$venv/bin/pip" wheel --quiet --disable-pip-version-check --no-deps --no-build-isolation \
    --wheel-dir $STAGE -C wheel.cmake=false -C wheel.platlib=true \
    -C "wheel.packages=$STAGE/ferrule;$STAGE/_ferrule_host" -C sdist.inclusion-mode=manual .
  PATH=$venv/bin:$PATH auditwheel repair --wheel-dir build/packages $STAGE/*.whl 2>$STAGE/log ||
    fail 1 "auditwheel failed: $(<$STAGE/log)"
  wheel=$(echo "$ROOT"/build/packages/*.whl)
}

# install_wheel TOOL... makes $PACKAGE_ENV anew. It has the wheel, and sees the tools.
install_wheel() {
  local venv wheel
  build_wheel
  use_venv tests "$@"
  python3 -m venv --clear --without-pip $PACKAGE_ENV
  echo "$venv"/lib/python*/site-packages >"$(echo $PACKAGE_ENV/lib/python*/site-packages)/tools.pth"
  $PACKAGE_ENV/bin/python -m pip install --quiet --disable-pip-version-check --no-deps "$wheel"
}

check_python() {
  install_packages "${DATA_PACKAGES[@]}"
  install_wheel "${PYTHON_TEST_TOOLS[@]}"
  $PACKAGE_ENV/bin/python -B -m pytest -q -p no:cacheprovider "${@:-tests/python}"
}

check_pip() {
  (($# == 0)) || fail 2 "check pip takes no arguments"
  install_packages "${DATA_PACKAGES[@]}" debootstrap git
  local wheel
  build_wheel
  bash tests/python/installations.sh "$wheel"
}
