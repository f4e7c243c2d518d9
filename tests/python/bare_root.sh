#!/usr/bin/env bash
# Usage: sudo tests/python/bare_root.sh [DIST]
# Tries the wheel and the .deb of scripts/package on a new, minimal Debian of this system's release,
# which has no compiler and no development files. Needs debootstrap, and takes minutes.
set -euo pipefail
dist=$(realpath "${1:-dist}")
root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT

release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
debootstrap --variant=minbase --include=python3-venv "$release" "$root" >/dev/null
chmod 755 "$root"
cp "$dist"/adanet*.deb "$(dirname "$0")/installed.sh" "$root/opt"
cp "$(dirname "$0")/../../examples/data/iris.csv" "$root/opt"
# The wheel and what it depends on, so that pip needs no index in there.
python3 -m pip download --quiet --dest "$root/opt/wheels" "$dist"/adanet*.whl

unshare --mount-proc="$root/proc" --pid --fork chroot "$root" \
    env -i PATH=/usr/sbin:/usr/bin PIP_NO_INDEX=1 PIP_FIND_LINKS=/opt/wheels bash -e <<'END'
test -z "$(dpkg-query -W -f '${Package}\n' | grep -e '-dev$' -e cjson -e utf8proc)"
/opt/installed.sh /opt/wheels/adanet*.whl </dev/null
echo "the wheel works"
apt-get -qq update
DEBIAN_FRONTEND=noninteractive apt-get -qq install /opt/adanet*.deb </dev/null >/dev/null
adanet search /opt/iris.csv --target species --iterations 1 --out /tmp/run --quiet </dev/null
echo "the .deb works"
END
