/** @file
 * Testing coroutines on virtual time. */
#ifndef FLOW_TESTING_H
#define FLOW_TESTING_H
#include <flow/run.h>
FLOW_BEGIN_API_

/** flow_run_blocking() on a virtual clock, which starts at 0 and jumps to each timer. A failure
 * that would go to the global handler fails the run.
 *
 * When every coroutine waits and nothing can wake one, the run is cancelled and fails with
 * #FLOW_EDEADLOCK. That is known at once unless the program has threads of its own, as it has under
 * ThreadSanitizer. After 60 s of real time it is cancelled in any case: with #FLOW_EDEADLOCK if
 * everything waits, and else with #FLOW_ETIMEOUT. The message of both is a flow_dump(). Cleanup
 * that is stuck too is cancelled in spite of its shield. */
flow_status_t flow_run_test(flow_block_t block);

/** Options of flow_run_test_with(). */
typedef struct {
    size_t size_; /**< Set by FLOW_OPTIONS(). */
    /** Not 0: ready coroutines run in a shuffled order, which the same seed repeats, as it does the
     * choices of flow_select_unbiased() and the jitter of a back-off that has no seed. */
    uint64_t seed;
    flow_duration_t time_limit; /**< In real time; 0 is 60 s. */
    flow_slot_t result;         /**< As in flow_run_options_t. */
} flow_test_options_t;

/** flow_run_test() with options, which may be NULL. */
flow_status_t flow_run_test_with(flow_block_t block, const flow_test_options_t *options);

/** Runs the other coroutines until nothing is due now, and leaves the clock as it is. This and the
 * next two do not suspend. They fail with #FLOW_EMISUSE unless `co` is running under
 * flow_run_test(), on that call's thread. */
flow_status_t flow_run_current(flow_co_t *co);
/** Runs what is due before now + `span`, and moves the clock there. What is due exactly then has
 * not run yet. Fails with #FLOW_EMISUSE if `span` is negative. */
flow_status_t flow_advance_by(flow_co_t *co, flow_duration_t span);
/** Runs the other coroutines, and moves the clock, until only background jobs have timers. */
flow_status_t flow_advance_until_idle(flow_co_t *co);
/** Like flow_dispatcher_unconfined(), on the virtual clock of `co`; NULL if it has none. It is
 * borrowed until the run ends. */
flow_dispatcher_t *flow_dispatcher_test_unconfined(flow_co_t *co);

FLOW_END_API_
#endif
