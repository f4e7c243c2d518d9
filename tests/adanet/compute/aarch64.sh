#!/usr/bin/env bash
# Usage: tests/adanet/compute/aarch64.sh BUILD-DIRECTORY
# Cross-builds the kernel tests for AArch64, and runs those of NEON under qemu. It reads the headers
# that meson made in BUILD-DIRECTORY, and needs Debian's `cross` packages of scripts/packages.txt.
set -euo pipefail
shopt -s globstar
build=$(realpath "$1")
cd "$(dirname "$0")/../../.."
work=$build/aarch64

# Unpacked here, as installing them would give the whole machine a second architecture.
fetch_libraries() (
    mkdir -p "$work/apt/partial"
    cd "$work/apt"
    apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::Cache=
        -o Dir::State::Lists="$PWD" -o Dir::State::status=/dev/null -o APT::Sandbox::User=root)
    "${apt[@]}" update || true # another source may have failed, and Debian's answered
    "${apt[@]}" download libcjson1 libcmocka0 '^libutf8proc[0-9]$'
    for package in *.deb; do
        dpkg-deb --extract "$package" .
    done
    mv usr/lib/aarch64-linux-gnu "$work/lib"
)

# compile 'FLAGS' SOURCE...: the libraries' headers are the same for every architecture.
compile() {
    local flags
    read -ra flags <<<"$1 $(pkg-config --cflags openblas)"
    printf '%s\n' "${@:2}" | xargs -P "$(nproc)" -I{} aarch64-linux-gnu-gcc -std=c11 -D_GNU_SOURCE \
        -DADANET_VERSION='""' -Wall -Wextra -Werror -Wno-format-truncation -ffunction-sections \
        -fdata-sections -fno-math-errno -I. -I"$build" -idirafter /usr/include "${flags[@]}" \
        -c {} -o "$work/objects/{}.o"
}

[[ -d $work/lib ]] || fetch_libraries
rm -rf "$work/apt" "$work/objects"
find adanet subnetworks tests -type d -printf "$work/objects/%p\n" | xargs -d '\n' mkdir -p

compile '-O3 -ffp-contract=off -DISA=neon -DVECTOR_HEADER="sets/neon.h"' adanet/compute/cpu/simd/*.c
compile -O1 adanet/compute/cpu/*.c tests/adanet/compute/test_kernels.c
compile -O0 adanet/{base,heads}/**/*.c adanet/compute/*.c adanet/data/sharing.c subnetworks/*.c \
    subnetworks/{derived,layers,plan,trees}/**/*.c subnetworks/learners/binding.c \
    tests/adanet/compute/fixture.c tests/support/check.c
aarch64-linux-gnu-gcc -o "$work/test_kernels" -Wl,--gc-sections "$work"/objects/**/*.o \
    "$work"/lib/*.so.? -lm

qemu-aarch64 -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH="$work/lib" "$work/test_kernels" \
    '* on neon' 2>&1 | tee "$work/log"
grep -q 'OK .* test_kernels_match_their_plain_loops on neon' "$work/log"
