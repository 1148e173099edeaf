/* Runs a trial under every fault, at every chance that the fault has. */
#ifndef TESTS_SUPPORT_SWEEP_H
#define TESTS_SUPPORT_SWEEP_H
#include "support/faults.h"
#include "support/scenario.h"

/* A trial asserts its results if it succeeds. It may fail only with the error that was injected,
 * and not at all for an interruption or a short transfer. It must leave no item, memory, thread or
 * descriptor. With FAULTS_VERBOSE set, each run is named on standard error before it begins. */
void sweep_faults(flow_status_t (*trial)(const void *arg), const void *arg);

/* Makes an item that only a deferred body drops, so that the test fails if that does not run. */
#define DEFER_TOKEN(token)   \
    *(token) = owned_new(0); \
    FLOW_DEFER {             \
        owned_drop(token);   \
    }

/* TRIAL(name, count) { ... } is a test of `count` rounds that sweeps its body, which has `round`.
 */
#define TRIAL(name, count)                             \
    static flow_status_t trial_##name(int round);      \
    static flow_status_t round_##name(const void *arg) \
    {                                                  \
        return trial_##name(*(const int *)arg);        \
    }                                                  \
    TEST_LOOP(name, count)                             \
    {                                                  \
        sweep_faults(round_##name, &_i);               \
    }                                                  \
    static flow_status_t trial_##name(__attribute__((unused)) int round)

/* The same for a coroutine, with `self->round`, that `run` runs: flow_run_test() or the like. */
#define TRIAL_FN(name, count, run, locals)            \
    FLOW_DECLARE(name, (int round));                  \
    TRIAL(name, count)                                \
    {                                                 \
        return run(FLOW_BLOCK(name, .round = round)); \
    }                                                 \
    FLOW_DEFINE(name, (int round), locals)

/* The status of a call that returned `object`, which is NULL without memory. */
#define MADE(object) ((object) ? FLOW_OK : -ENOMEM)
#endif
