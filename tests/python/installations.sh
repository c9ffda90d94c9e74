#!/usr/bin/env bash
# Installs Ferrule as users do, outside the checkout: from the wheel, from a git URL of the last
# commit, and from the wheel in a minimal Debian root that has only Python.
set -euo pipefail

readonly WHEEL=$1 CHECKOUT=$PWD
((EUID == 0)) || {
  echo "a Debian root needs root's rights" >&2
  exit 1
}
work=$(mktemp -d)
trap 'umount -q "$work/root/proc"; rm -rf --one-file-system "$work"' EXIT
cd "$work"

mkdir given
cp -r /usr/share/datasets/fashion-mnist "$CHECKOUT"/tests/language/fixtures/llama3{,.*.npy} \
  "$CHECKOUT"/tests/{speech/fixtures/syllables.flac,python/first_steps.py} "$CHECKOUT/examples/c_plugin" given
readonly STEPS=(given/{first_steps.py,fashion-mnist,llama3,syllables.flac,libexample.so})

python3 -m venv wheel
wheel/bin/pip install --quiet --disable-pip-version-check "$WHEEL"
cc -shared -fPIC -I "$(wheel/bin/python -c 'import ferrule; print(ferrule.get_include())')" \
  given/c_plugin/plugin.c -lm -o given/libexample.so
wheel/bin/python "${STEPS[@]}"
wheel/bin/pip install --quiet --disable-pip-version-check given/c_plugin
wheel/bin/ferrule conformance example --only 'abs/f32/*'

python3 -m venv git
git/bin/pip install --quiet --disable-pip-version-check "git+file://$CHECKOUT"
git/bin/python "${STEPS[@]}"

debootstrap --variant=minbase --include=python3-venv bookworm root >debootstrap.log
wheel/bin/pip download --quiet --disable-pip-version-check --dest given/wheels "$WHEEL" \
  scikit-build-core nanobind cmake ninja
git clone --quiet "$CHECKOUT" given/source
cp -r given root
mount -t proc proc root/proc
in_root() { env -i PATH=/usr/bin:/usr/sbin chroot root "$@"; }
in_root python3 -m venv /env
in_root /env/bin/pip install --quiet --no-index --find-links given/wheels ferrule
in_root /env/bin/python "${STEPS[@]}"

# That root cannot compile Ferrule, and must be told what it lacks.
if in_root /env/bin/pip wheel --no-index --find-links given/wheels given/source >source.log 2>&1; then
  exit 1
fi
grep 'sudo apt install g++ python3-dev .*libsndfile1-dev' source.log
