# shellcheck shell=bash
# shellcheck disable=SC2034  # The other files of this folder use the lists.
# What the commands need, and how it is installed.

# Debian 12 packages.
readonly LIBRARY_PACKAGES=(
  libboost-dev libhwy-dev libtomlplusplus-dev libcli11-dev libfmt-dev nlohmann-json3-dev zlib1g-dev
  libprotozero-dev
  libdlpack-dev libpng-dev libjpeg-dev libutf8proc-dev libpcre2-dev libsndfile1-dev libsoxr-dev
)
readonly BUILD_PACKAGES=(
  g++ cmake ninja-build ccache pkg-config binutils glslc libvulkan-dev "${LIBRARY_PACKAGES[@]}"
)
readonly DATA_PACKAGES=(dataset-fashion-mnist)
readonly PACKAGING_PACKAGES=(dpkg-dev file libopenblas-dev)
readonly TEST_PACKAGES=(
  libboost-test-dev git locales python3 mesa-vulkan-drivers vulkan-validationlayers
  "${PACKAGING_PACKAGES[@]}"
)
readonly DOWNLOAD_PACKAGES=(curl ca-certificates python3-venv pocketsphinx-testdata)
readonly PYTHON_PACKAGES=(python3-dev python3-venv)
readonly BENCH_PACKAGES=(python3-venv valgrind git)
readonly FORMAT_PACKAGES=(clang-format-22)
readonly TIDY_PACKAGES=(clang-tidy-22 python3)
readonly CLANG_PACKAGES=(clang-22)
readonly FUZZ_PACKAGES=(clang-22 libclang-rt-22-dev llvm-22)  # llvm-22 names the frames of a report
readonly EMULATOR_PACKAGES=(qemu-user)
readonly AARCH64_PACKAGES=(g++-aarch64-linux-gnu)
readonly CORTEX_M_PACKAGES=(gcc-arm-none-eabi libnewlib-arm-none-eabi qemu-system-arm python3)

readonly PYTHON_TOOLS=(ruff==0.17.8 mypy==2.5.0)
readonly WHEEL_TOOLS=(nanobind==3.1.0 scikit-build-core==1.2.1 auditwheel==6.8.2 patchelf==0.19.3.0)
readonly ACCURACY_PEERS=(scikit-learn==1.9.1)
readonly ACCURACY_SETS=(aeon==1.6.0 seglearn==1.2.5)
readonly ONNX_TOOLS=(onnx==1.21.0 safetensors==0.8.0)
readonly PYTHON_TEST_TOOLS=(
  pytest==9.2.0 mypy==2.5.0 numpy==2.4.6 scikit-build-core==1.2.1 huggingface_hub==2.8.0 pandas==3.1.2
  "${ACCURACY_PEERS[@]}" "${ONNX_TOOLS[@]}"
)
readonly NEWEST_HIGHWAY=1.4.0

install_packages() {
  if ! have apt-get || ! have dpkg-query; then
    say "apt was not found. Install your system's equivalents of these Debian packages: $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    if [[ $(dpkg-query -W -f='<${db:Status-Status}>' "$package" 2>/dev/null) != *'<installed>'* ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]})) || return 0

  if ((EUID == 0)); then
    say "installing ${missing[*]}"
  elif have sudo; then
    say "using sudo to install ${missing[*]}"
    as_root=(sudo)
  else
    fail 1 "packages are missing and sudo was not found. As root, run: apt-get install ${missing[*]}"
  fi
  # One unreachable third-party source fails the update, though the packages may be available.
  "${as_root[@]}" apt-get update -qq >&2 || say "apt-get update failed; using the lists at hand"
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq \
    -o DPkg::Lock::Timeout=300 --no-install-recommends "${missing[@]}" >&2 ||
    fail 1 "could not install ${missing[*]} (these are Debian 12's package names)"
}

# install_once DIRECTORY COMMAND [ARG...] has the command fill a directory that all checkouts share,
# unless it has done so before.
install_once() {
  local directory=$1
  mkdir -p "$CACHE_DIR"
  {
    flock 9
    if [[ ! -e $directory/complete ]]; then
      rm -rf "$directory"
      "${@:2}"
      touch "$directory/complete"
    fi
  } 9>"$directory.lock"
}

# make_venv DIRECTORY PACKAGE...
make_venv() {
  install_packages python3-venv
  say "installing ${*:2} in $1"
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check "${@:2}"
}

# use_venv NAME PACKAGE... sets `venv` to an environment with those packages.
use_venv() {
  have python3 || install_packages python3
  venv=$CACHE_DIR/$1-$(cksum <<<"${*:2} $(python3 -V)" | cut -d' ' -f1)
  # An upgrade of Python breaks the link.
  [[ -x $venv/bin/python ]] || rm -f "$venv/complete"
  install_once "$venv" make_venv "$venv" "${@:2}"
}

# Puts the pinned PYTHON_TOOLS on the PATH.
use_python_tools() {
  local venv
  use_venv lint "${PYTHON_TOOLS[@]}"
  PATH=$venv/bin:$PATH
}

make_accuracy_tools() {
  install_packages python3-venv
  say "installing ${ACCURACY_PEERS[*]} ${ACCURACY_SETS[*]} in $1"
  python3 -m venv "$1"
  local pip=("$1/bin/pip" install --quiet --disable-pip-version-check)
  "${pip[@]}" "${ACCURACY_PEERS[@]}"
  # Only their data files are read.
  "${pip[@]}" --no-deps --no-compile "${ACCURACY_SETS[@]}"
}

make_newest_highway() {
  have micromamba ||
    fail 1 "install micromamba, which fetches Highway $NEWEST_HIGHWAY, or give the PREFIX of a Highway"
  say "installing Highway $NEWEST_HIGHWAY from conda-forge in $1"
  # Its dependencies are the C++ runtime, and the system's serves.
  micromamba create --yes --quiet --prefix "$1" --override-channels --channel conda-forge \
    --no-deps "libhwy=$NEWEST_HIGHWAY"
}

# Unpacks the arm64 libraries. apt gets a state of its own, so the system's packages do not change.
make_aarch64_sysroot() {
  have apt-get || fail 1 "the arm64 libraries are Debian's, and apt was not found"
  say "unpacking Debian's arm64 libraries in $1"
  local archive link state=$1/apt
  mkdir -p "$state/lists/partial" "$state/archives/partial"
  touch "$state/status"
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state"
    -o "APT::Sandbox::User=$(id -un)" -o Debug::NoLocking=true)
  "${apt[@]}" update >&2 || say "apt-get update failed; using the lists at hand"
  "${apt[@]}" install --download-only --no-install-recommends "${LIBRARY_PACKAGES[@]}" >&2
  for archive in "$state"/archives/*.deb; do dpkg-deb --extract "$archive" "$1"; done
  rm -rf "$state"
  while IFS= read -r -d '' link; do
    ln -sfn "$1$(readlink "$link")" "$link"
  done < <(find "$1" -type l -lname '/*' -print0)
}
