#!/usr/bin/env bash
# Packs a built reporter into the current folder, as `package.metadata.binstall` describes.
# Usage: archive.sh FOLDER TARGET TAG
set -euo pipefail

name=cargo-paceline-$2-$3
program=cargo-paceline
[[ $2 != *windows* ]] || program+=.exe
mkdir "$name"
cp "$1/$program" "$(dirname "$0")"/../{README.md,LICENSE-MIT,LICENSE-APACHE} "$name"
tar -czf "$name.tgz" "$name"
rm -r "$name"
