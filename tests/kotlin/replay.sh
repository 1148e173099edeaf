#!/usr/bin/env bash
# shellcheck source=tests/support/shell.sh
. "$(dirname "$0")/../support/shell.sh"

compare() { "$top/tests/kotlin/compare.sh" "$build/tests/kotlin/run" "$1"; }

test_the_recorded_traces_of_kotlin() {
    compare "$top/tests/kotlin/traces.txt"
}

test_the_same_in_the_debug_mode() {
    FLOW_DEBUG=1 compare "$top/tests/kotlin/traces.txt"
}

test_a_wrong_trace_is_noticed() {
    printf '%s\n' 'of:1 collect:0 within:9 = 1:1 2:ok' 'of:1 collect:0 within:9 = 1:2 2:ok' >traces
    run compare traces
    assert_status 1
    assert_contains out '1 agree, 0 are listed departures, 1 differ'
}

run_tests
