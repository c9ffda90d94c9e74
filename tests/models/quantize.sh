#!/usr/bin/env bash
# quantize.sh CACHE MODEL TYPE
# Makes CACHE/MODEL-TYPE.gguf from the folder CACHE/MODEL, unless it is already there.
# llama.cpp quantizes it, so that the file is what users download and owes nothing to Ferrule's code.
set -euo pipefail

readonly TOOLS=$1/.tools FOLDER=$1/$2 TYPE=$3
readonly OUTPUT=$FOLDER-$TYPE.gguf
readonly PYTHON_PACKAGES=(gguf==0.19.0 safetensors==0.8.0)
CONVERTER=$(dirname "$(realpath "${BASH_SOURCE[0]}")")/../../tools/fixtures/hf_to_gguf.py

fail() {
  echo "cannot make $OUTPUT: $1. You can also put such a file there yourself." >&2
  exit 1
}

[[ -f $OUTPUT ]] && exit 0

quantizer=${LLAMA_QUANTIZE:-$(command -v llama-quantize || true)}
if [[ -z $quantizer ]]; then
  quantizer=$TOOLS/llama.cpp/bin/llama-quantize
  if [[ ! -x $quantizer ]]; then
    command -v micromamba >/dev/null ||
      fail "install llama.cpp and set LLAMA_QUANTIZE to its llama-quantize, or install micromamba"
    micromamba create --yes --quiet --prefix "$TOOLS/llama.cpp" --channel conda-forge \
      'llama.cpp=*=cpu*' || fail "micromamba could not install llama.cpp"
  fi
fi
command -v "$quantizer" >/dev/null || fail "LLAMA_QUANTIZE names no program: $quantizer"

python=$TOOLS/python/bin/python
if ! "$python" -c 'import gguf, safetensors' 2>/dev/null; then
  python3 -m venv --clear "$TOOLS/python" || fail "install python3-venv"
  "$python" -m pip install --quiet --disable-pip-version-check "${PYTHON_PACKAGES[@]}" ||
    fail "pip could not install ${PYTHON_PACKAGES[*]}"
fi

partial=$(mktemp --directory "$1/.partial-XXXXXX")
trap 'rm -rf "$partial"' EXIT
"$python" "$CONVERTER" "$FOLDER" "$partial/f16.gguf" --type f16
"$quantizer" "$partial/f16.gguf" "$partial/quantized.gguf" "$TYPE"
mv "$partial/quantized.gguf" "$OUTPUT"
