#!/usr/bin/env bash
# Builds with gcov's counters in the folder $1, runs the tests, and reports on the lines of src/.
set -euo pipefail
top=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
builds=$(realpath -m "${1:?give a build folder}")
jobs=${JOBS:-$(nproc)}
unset "${!CK_@}" MAKEFLAGS MAKELEVEL

# enter NAME CONFIGURE_ARGUMENT...
enter() {
    mkdir -p "$builds/$1"
    cd "$builds/$1"
    [[ -e Makefile ]] || "$top/configure" -q --disable-shared "${@:2}" CC=gcc \
        CFLAGS='-O0 --coverage -fprofile-update=atomic'
    find . -name '*.gcda' -delete
}

# The poll back end is in no other build.
enter poll --with-poller=poll
make -s -j"$jobs" tests/check_dispatch
tests/check_dispatch

enter default
VERBOSE=1 make -s -j"$jobs" check
"$top/tests/coverage/report.py" "$builds"
