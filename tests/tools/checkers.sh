#!/usr/bin/env bash
# Users' memory checkers work on a program although the library was built without them.
# `make check-memory` runs this, with $CC.
# shellcheck source=tests/support/shell.sh
. "$(dirname "$0")/../support/shell.sh"

compile() {
    # shellcheck disable=SC2086 # it may be several words
    $CC -g -O1 -pthread "$@" "-I$top/include" "$top/tests/tools/watched.c" "$build/.libs/libflow.a" -o watched
}

# assert_finds USE_AFTER_FREE LEAK COMMAND...: the first two are the checker's words.
assert_finds() {
    run "${@:3}"
    assert_status 0
    assert_empty err
    for mistake in frame job; do
        run "${@:3}" "$mistake"
        assert_contains err "$1"
        assert_contains err watched.c
    done
    run "${@:3}" leak
    assert_contains err "$2"
    assert_contains err flow_channel_new
}

# Blocks that are still reachable count too.
test_valgrind_sees_ended_frames_and_nothing_after_a_shutdown() {
    compile
    assert_finds 'Invalid read' 'in loss record' \
        valgrind -q --leak-check=full --show-leak-kinds=all ./watched
}

test_address_sanitizer_sees_ended_frames_and_nothing_after_a_shutdown() {
    compile -fsanitize=address
    ASAN_OPTIONS=fast_unwind_on_malloc=0 assert_finds heap-use-after-free 'memory leaks' ./watched
}

run_tests
