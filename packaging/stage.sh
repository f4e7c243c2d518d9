#!/usr/bin/env bash
# Usage: packaging/stage.sh BUILD TREE [MESON-OPTION]...
# Builds in BUILD, which is set up with those options unless it exists, and makes TREE: the bin,
# lib, include and share folders that the wheel and the .deb both carry. Installs no package.
set -euo pipefail
build=$(realpath -m "$1") tree=$(realpath -m "$2")
cd "$(dirname "$0")/.."
source scripts/setup.sh

mapfile -t missing < <(missing_packages build)
if ((${#missing[@]} > 0)); then
    say "Building adanet needs these Debian or Ubuntu packages, or their equivalents:"
    echo "    sudo apt-get install ${missing[*]}" >&2
    exit 1
fi

[[ -f $build/build.ninja ]] || configure "$build" -Dtests=disabled "${@:3}"
meson install -C "$build" --quiet --strip --destdir "$tree.root"
command=$(find "$tree.root" -path '*/bin/adanet')
mv -T "${command%/bin/adanet}" "$tree"
rm -rf "$tree.root"

# Without the static library, pkg-config needs no other library's development files.
find "$tree" -name libadanet.a -delete
find "$tree" -name adanet.pc -exec sed -i '/\.private:/d' {} +
