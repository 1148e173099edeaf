#!/usr/bin/env bash
# shellcheck source=tests/support/shell.sh
. "$(dirname "$0")/../support/shell.sh"

test_worker_pool() {
    run "$build/examples/worker_pool"
    assert_status 0
    assert_empty err
    assert_lines out '9592 primes below 100000'
}

test_prime_sieve() {
    run "$build/examples/prime_sieve"
    assert_status 0
    assert_empty err
    seq 2 541 | factor | awk 'NF == 2 { print $2 }' | diff -u - out
}

run_tests
