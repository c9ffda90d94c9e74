#!/usr/bin/env bash
# download.sh CACHE MODEL FILE=SHA256...
# Fetches files of a Hugging Face model into CACHE/MODEL, unless they are already there and whole.
set -euo pipefail

readonly MODEL=$2
readonly FOLDER=$1/$MODEL
readonly HUB=${HF_ENDPOINT:-https://huggingface.co}

has_checksum() { [[ -f $1 && $(sha256sum <"$1") == "$2 "* ]]; }

for argument in "${@:3}"; do
  file=${argument%=*} checksum=${argument##*=}
  has_checksum "$FOLDER/$file" "$checksum" && continue
  mkdir -p "$(dirname "$FOLDER/$file")"
  partial=$(mktemp "$FOLDER/.partial-XXXXXX")
  trap 'rm -f "$partial"' EXIT
  if ! curl --fail --location --silent --show-error --retry 3 --output "$partial" \
    "$HUB/$MODEL/resolve/main/$file"; then
    echo "cannot download $file of $MODEL from $HUB; you can put it in $FOLDER yourself" >&2
    exit 1
  fi
  if ! has_checksum "$partial" "$checksum"; then
    echo "$file of $MODEL is damaged or has changed: its SHA-256 is not $checksum" >&2
    exit 1
  fi
  mv "$partial" "$FOLDER/$file"
done
