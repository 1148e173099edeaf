#!/usr/bin/env bash
# shellcheck source=tests/support/shell.sh
. "$(dirname "$0")/../support/shell.sh"

clients=$top/tests/examples/echo_clients.py

serve() {
    spawn "$build/examples/line_echo" 0 "$@"
    wait_until grep -q listening out
    port=$(sed 's/.*://' out)
}

# play SCENE [IDLE_SECONDS]
play() {
    serve "${@:2}"
    "$clients" "$1" "$port"
    interrupt
    assert_status 0
}

test_ten_thousand_connections() {
    play crowd
    assert_empty err
}

test_bad_clients_harm_no_other() {
    play rude
    assert_contains err 'a client'
}

test_a_client_that_does_not_read_is_held_back() { play deaf; }
test_an_idle_client_is_closed() { play idle 1; }

test_sigint_closes_open_connections() {
    serve
    "$clients" idle "$port" >client &
    wait_until grep -qs hello client
    interrupt
    assert_status 0
    assert_empty err
    wait $!
}

test_a_port_in_use_is_named() {
    serve
    mkdir second
    (cd second && run "$build/examples/line_echo" "$port" && assert_status 1 && assert_contains err "$port")
    interrupt
}

run_tests
