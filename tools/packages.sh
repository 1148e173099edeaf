# shellcheck shell=bash
# Installs missing Debian packages, for quickstart and .ci/run.
missing=()

# require PACKAGE PROBE...: notes PACKAGE as missing unless the command PROBE succeeds.
require() {
    "${@:2}" >/dev/null 2>&1 || missing+=("$1")
}

# Installs what was noted if that takes no password. Otherwise prints the line that does, and fails.
install_missing() {
    ((${#missing[@]})) || return 0
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
    ((EUID == 0)) || apt=(sudo -n "${apt[@]}")
    if "${apt[@]}" --version >/dev/null 2>&1; then
        echo "Installing ${missing[*]}" >&2
        "${apt[@]}" update >&2 </dev/null || true # one bad source need not stop the install
        "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2 </dev/null &&
            missing=() && return
    fi
    echo "Some packages are missing. On Debian or Ubuntu, this installs them:" >&2
    echo "    sudo apt-get update && sudo apt-get install -y ${missing[*]}" >&2
    return 1
}

# What it takes to build the tree $1. A release tarball needs no autotools.
require_build_tools() {
    local cc
    read -ra cc <<<"${CC:-cc}"
    require gcc "${cc[@]}" --version
    require libc6-dev "${cc[@]}" -E -include pthread.h -x c /dev/null
    require make command -v make
    [[ -x $1/configure && ! -e $1/.git ]] && return
    require autoconf command -v autoreconf
    require automake command -v automake
    require libtool command -v libtoolize
    require pkg-config command -v pkg-config
}
