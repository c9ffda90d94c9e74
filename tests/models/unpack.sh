#!/usr/bin/env bash
# unpack.sh CACHE PACKAGE VERSION SHA256 FOLDER...
# Puts folders of a Python source package in CACHE/PACKAGE, unless they are already there.
set -euo pipefail

readonly CACHE=$1 PACKAGE=$2 VERSION=$3 CHECKSUM=$4 FOLDERS=("${@:5}")
readonly TARGET=$CACHE/$PACKAGE STAMP="$CHECKSUM ${FOLDERS[*]}"

fail() {
  echo "cannot fetch $PACKAGE $VERSION: $1" >&2
  exit 1
}

[[ -f $TARGET/.unpacked && $(<"$TARGET/.unpacked") == "$STAMP" ]] && exit 0

mkdir -p "$CACHE"
partial=$(mktemp --directory "$CACHE/.partial-XXXXXX")
trap 'rm -rf "$partial"' EXIT
python3 -m venv "$partial/python" || fail "install python3-venv"
# pip checks the hash before it runs any of the package's code.
echo "$PACKAGE==$VERSION --hash=sha256:$CHECKSUM" >"$partial/requirements.txt"
"$partial/python/bin/python" -m pip download --quiet --disable-pip-version-check --no-deps \
  --no-binary "$PACKAGE" --requirement "$partial/requirements.txt" --dest "$partial" ||
  fail "pip could not download it"

mkdir "$partial/files"
tar --extract --file "$partial"/*.tar.gz --directory "$partial/files" --no-same-owner \
  --strip-components 1 "${FOLDERS[@]/#/${PACKAGE//-/_}-$VERSION/}"
echo "$STAMP" >"$partial/files/.unpacked"
rm -rf "$TARGET"
mv "$partial/files" "$TARGET"
