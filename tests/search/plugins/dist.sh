#!/usr/bin/env bash
# Usage: tests/search/plugins/dist.sh BUILD
# Makes the source archive of the last commit, which holds what a fresh clone does, builds it
# unoptimized and without tests, and runs its own install.sh.
set -euo pipefail

build=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

rm -rf "$build/meson-dist"
meson dist -C "$build" --no-tests --allow-dirty --formats gztar
tar -xf "$build"/meson-dist/adanet-*.tar.gz -C "$scratch" --strip-components=1
cd "$scratch"
# A layout other than the default, since the tree must work under any.
meson setup build --buildtype=plain --prefix=/opt/adanet --libdir=lib64 -Dtests=disabled \
    -Dcuda=disabled -Dmpi=disabled >/dev/null
ninja -C build
tests/search/plugins/install.sh build
