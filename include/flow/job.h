/** @file
 * Launching coroutines, and the jobs that stand for them. */
#ifndef FLOW_JOB_H
#define FLOW_JOB_H
#include <flow/scope.h>
FLOW_BEGIN_API_

/** A counted handle of a coroutine. Any thread that holds a reference may use it. */
typedef struct flow_job flow_job_t;

/** When a new coroutine first runs. */
typedef enum {
    FLOW_START_DEFAULT,     /**< Queued; never runs if it is cancelled before its turn. */
    FLOW_START_LAZY,        /**< Queued once it is started, joined or awaited. */
    FLOW_START_ATOMIC,      /**< Queued; runs to its first suspending call even if cancelled. */
    FLOW_START_UNDISPATCHED /**< Like atomic, but at once on the launching thread. */
} flow_start_t;

/** Options of flow_launch(). What is left zero is inherited from the scope. */
typedef struct {
    size_t size_;                  /**< Set by FLOW_OPTIONS(). */
    const char *name;              /**< For dumps; copied. */
    flow_dispatcher_t *dispatcher; /**< Where it runs. */
    flow_job_t **job;              /**< Receives a reference to the new job. */
    const flow_type_t *result;     /**< Makes it async: the type of its FLOW_RETURN(). */
    flow_start_t start;            /**< When it first runs. */
    bool background; /**< Cancelled once the scope's body and its other children have ended. */
} flow_launch_options_t;

/** Takes `block`, and runs it as a child of `scope`. `options` may be NULL. Any thread. A child of
 * a cancelled scope is born cancelled. Fails with `-ENOMEM`, if the dispatcher cannot start a
 * thread, or with #FLOW_EMISUSE for a lazy start without `job`. */
flow_status_t flow_launch(flow_scope_t *scope, flow_block_t block,
                          const flow_launch_options_t *options);
/** Launches into the nearest scope; a failure leaves the function:
 * `FLOW_LAUNCH(FLOW_BLOCK(worker, .id = 1), .name = "worker", .job = &self->job);` */
#define FLOW_LAUNCH(...) FLOW_LAUNCH_(__VA_ARGS__, )
/** FLOW_LAUNCH() for a block that returns a `T`, which flow_job_await() gets from `*job_out`. */
#define FLOW_ASYNC(T, job_out, ...)                                                                \
    FLOW_LAUNCH(__VA_ARGS__, .result = FLOW_TYPE(T), .job = (job_out))

/** Starts a lazy job. True only for the call that started it. Accepts NULL. Any thread. */
bool flow_job_start(flow_job_t *job);
/** Cancels a job and its descendants, and waits for nothing. Its parent is not affected, nor is a
 * job that has completed. Accepts NULL. Any thread. */
void flow_job_cancel(flow_job_t *job);
/** Returns `job` with one more reference. Accepts NULL. Any thread. */
flow_job_t *flow_job_ref(flow_job_t *job);
/** Gives up a reference; the coroutine runs on. Like every unref, accepts NULL. Any thread. */
void flow_job_unref(flow_job_t *job);
/** Starts `job` if it is lazy and waits until it has completed, in whatever way. */
FLOW_SUSPENDS flow_job_join(flow_co_t *co, flow_job_t *job);
/** Joins an async job and gives its result to the caller: a copy, or if it is move-only, the result
 * itself to the first awaiter and #FLOW_ETYPE to others. Fails as the job did; with #FLOW_EABORTED
 * if the job was cancelled; with #FLOW_ETYPE if `out` does not fit; with #FLOW_EMISUSE if the job
 * set no result. An all-zero `out` asks only for the outcome, of any job. */
FLOW_SUSPENDS flow_job_await(flow_co_t *co, flow_job_t *job, flow_slot_t out);

/** @cond */
#define FLOW_LAUNCH_(block, ...)                                                                   \
    FLOW_CHECK(                                                                                    \
        flow_launch(flow_scope_of(co), block, FLOW_OPTIONS_(flow_launch_options_t, __VA_ARGS__)))
/** @endcond */

FLOW_END_API_
#endif
