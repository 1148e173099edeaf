/* What the tests of this layer share: scenarios on a virtual clock, and coroutines that do one
 * thing to a channel of owned_t and trace how it went. */
#ifndef TESTS_CHANNEL_ACTORS_H
#define TESTS_CHANNEL_ACTORS_H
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
flow_channel_t *channel_of(size_t capacity);
flow_channel_t *dropping_channel_of(size_t capacity, flow_overflow_t overflow);
void free_kept(void);

/* "ok", "closed", "aborted" and so on; for the program's own failures, the message. */
const char *word_for(flow_status_t status);
/* Returns the item's value, and drops it. */
int value_of(owned_t *item);
/* flow_try_send() of a new item, which must be taken only on success. */
flow_status_t offer(flow_channel_t *channel, int value);
/* Buffers the items `from` to `to`. */
void fill(flow_channel_t *channel, int from, int to);
/* Traces every item that needs no wait, and then why there are no more. */
void drain(flow_channel_t *channel);

/* Traces "sent1", or "1:closed". */
FLOW_DECLARE(sender, (flow_channel_t *channel, int value));
/* Traces "a=1", or "a:closed". */
FLOW_DECLARE(receiver, (flow_channel_t *channel, const char *name));
/* Fails after `ms` with `failure` if that is set, and otherwise returns `value` as an owned_t.
 * Traces "1:ok" or the like as it ends. */
FLOW_DECLARE(sleeper, (int ms, int value, const char *failure));
#endif
