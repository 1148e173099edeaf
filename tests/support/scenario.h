/* Tests that are coroutines on a virtual clock. */
#ifndef TESTS_SUPPORT_SCENARIO_H
#define TESTS_SUPPORT_SCENARIO_H
#include "support/items.h"
#include "support/test.h"
#include <errno.h>
#include <flow/flow.h>

/* SCENARIO(name, (locals)) { ... } FLOW_END is a test that must succeed under flow_run_test(). */
#define SCENARIO(name, locals) SCENARIO_LOOP(name, 1, locals)
/* The same, run `count` times with `self->round` from 0 up. */
#define SCENARIO_LOOP(name, count, locals)                          \
    FLOW_DECLARE(name, (int round));                                \
    TEST_LOOP(name, count)                                          \
    {                                                               \
        ck_assert_ok(flow_run_test(FLOW_BLOCK(name, .round = _i))); \
        free_kept();                                                \
    }                                                               \
    FLOW_DEFINE(name, (int round), locals)

/* Runs a child up to its first wait. */
#define START(...) FLOW_LAUNCH(FLOW_BLOCK(__VA_ARGS__), .start = FLOW_START_UNDISPATCHED)
/* The same, and returns a handle in `*handle` that lasts until the scenario has ended. */
#define START_JOB(handle, ...) \
    LAUNCH_JOB(handle, FLOW_BLOCK(__VA_ARGS__), FLOW_START_UNDISPATCHED, NULL)
#define LAUNCH_JOB(handle, block, how, type)                                   \
    do {                                                                       \
        FLOW_LAUNCH(block, .start = (how), .result = (type), .job = (handle)); \
        keep_job(*(handle));                                                   \
    } while (0)
#define SLEEP(ms) FLOW_AWAIT(flow_delay(co, FLOW_MS(ms)))
/* Lets everything run that can. */
#define SETTLE() SLEEP(1)
/* Makes a suspending call, and asserts its outcome. */
#define EXPECT(expected, ...)                \
    do {                                     \
        flow_status_t outcome;               \
        FLOW_TRY(&outcome, __VA_ARGS__);     \
        ck_assert_status(outcome, expected); \
    } while (0)
#define assert_message(status, part) ck_assert_contains(flow_error_message(status), part)
#define assert_now(ms) ck_assert_int_eq(flow_now(co), FLOW_MS(ms))

/* These give up their reference when the scenario has ended. */
flow_channel_t *keep_channel(flow_channel_t *channel);
void keep_job(flow_job_t *job);
void free_kept(void);

/* flow_run_test() on a thread with a stack of 256 KiB. */
flow_status_t run_on_small_stack(flow_block_t block);

/* "ok", "closed", "aborted" and so on; for the program's own failures, the message. */
const char *word_for(flow_status_t status);
/* Returns the item's value, and drops it. */
int value_of(owned_t *item);

/* Fails after `ms` with `failure` if that is set, and otherwise returns `value` as an owned_t.
 * Traces "1:ok" or the like as it ends. */
FLOW_DECLARE(sleeper, (int ms, int value, const char *failure));
#endif
