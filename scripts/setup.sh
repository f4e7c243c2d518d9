# shellcheck shell=bash
# Installing and building, for scripts/demo, scripts/test and .ci/run. They start in the
# repository's root.

say() {
    printf '==> %s\n' "$*" >&2
}

# missing_packages GROUP...: prints those of packages.txt that this machine lacks.
missing_packages() {
    local group package probe
    while read -r group package probe; do
        if [[ " $* " == *" $group "* ]] && ! (eval "$probe") </dev/null &>/dev/null; then
            echo "$package"
        fi
    done <scripts/packages.txt
}

# apt_install PACKAGE...: fails quietly where there is no apt, or no right to use it.
apt_install() {
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
    command -v apt-get >/dev/null || return
    if ((EUID != 0)); then
        command -v sudo >/dev/null || return
        # sudo may ask for a password only if someone is there to type it.
        sudo -n true 2>/dev/null || { [[ -t 0 ]] && sudo -v; } || return
        apt=(sudo "${apt[@]}")
    fi
    say "Installing $*"
    # One broken source fails the update, though the others may have all that is needed.
    "${apt[@]}" update || true
    "${apt[@]}" install -y --no-install-recommends "$@" >/dev/null
}

# need_packages GROUP...: installs what is missing, or else names it and fails.
need_packages() {
    local missing
    mapfile -t missing < <(missing_packages "$@")
    if ((${#missing[@]} > 0)) && ! apt_install "${missing[@]}"; then
        say "Could not install these Debian packages; install them, or their equivalents:"
        echo "    ${missing[*]}" >&2
        return 1
    fi
}

# need_python_packages REQUIREMENTS: installs them in .venv, unless that was done before.
need_python_packages() {
    local stamp=.venv/${1##*/}
    cmp -s "$1" "$stamp" && return
    say "Installing $1 in .venv"
    [[ -x .venv/bin/pip ]] || python3 -m venv --clear .venv || return
    .venv/bin/pip install --quiet --disable-pip-version-check --no-compile -r "$1" || return
    cp "$1" "$stamp"
}

# configure DIRECTORY OPTION...: sets a build directory up, or changes the options of one and
# forgets its test results.
configure() {
    local again=() log
    rm -f "$1/meson-logs/testlog.json"
    [[ -f $1/build.ninja ]] && again=(--reconfigure)
    log=$(meson setup "${again[@]}" "$@" 2>&1) && return
    echo "$log" >&2
    return 1
}

# tally DIRECTORY...: prints the totals of the last tests run in each, and fails unless all passed.
tally() {
    local directory
    for directory in "$@"; do
        cat "$directory/meson-logs/testlog.json" 2>/dev/null || echo '{"result": "NOT BUILT"}'
    done | python3 -c '
import json, sys
results = [json.loads(line)["result"] for line in sys.stdin]
passed, skipped = results.count("OK"), results.count("SKIP")
print(f"{passed} passed, {len(results) - passed - skipped} failed, {skipped} skipped")
sys.exit(passed < len(results))'
}
