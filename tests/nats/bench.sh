#!/usr/bin/env bash
# shellcheck source=tests/support/shell.sh
. "$(dirname "$0")/../support/shell.sh"

test_every_contestant_does_its_work() {
    cd "$build"
    "$top/bench/nats.sh" 600 128 1 >"$OLDPWD/out"
    cd "$OLDPWD"
    (($(grep -cE '^[a-z-]+ +[1-9][0-9]* ' out) == 7))
}

run_tests
