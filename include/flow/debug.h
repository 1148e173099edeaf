/** @file
 * Seeing inside: dumps of the job tree, and hooks. */
#ifndef FLOW_DEBUG_H
#define FLOW_DEBUG_H
#include <flow/job.h>
#include <stdio.h>
FLOW_BEGIN_API_

/** Writes `job` and its descendants to `stream`, or for NULL every coroutine of the process: its
 * name, function, state and dispatcher, what it waits for, and its async backtrace. One that is
 * queued, or running on another thread, has no backtrace. The text is for people, and its form may
 * change. Any thread, but not a signal handler. Fails with `-ENOMEM`, or as the stream does. */
flow_status_t flow_dump(FILE *stream, flow_job_t *job);

/** Functions that are told what coroutines do; any may be NULL. Each runs on the thread where the
 * event happens and must not block. `job` is borrowed. A coroutine that another thread wakes at
 * once may be reported as resumed there before it is reported as suspended here. */
typedef struct {
    size_t size_;                                  /**< Set by FLOW_OPTIONS(). */
    void (*created)(flow_job_t *job, void *arg);   /**< Before it can run. */
    void (*resumed)(flow_job_t *job, void *arg);   /**< Before each turn, the first too. */
    void (*suspended)(flow_job_t *job, void *arg); /**< After each turn but the last. */
    void (*completed)(flow_job_t *job, void *arg); /**< After its completion handlers. */
    void *arg;                                     /**< Passed to each. */
} flow_hooks_t;

/** Sets the hooks of the coroutines that are made from now on; NULL for none. `hooks` is borrowed
 * until they have all completed. Other coroutines pay nothing for it. Any thread. */
void flow_set_hooks(const flow_hooks_t *hooks);

FLOW_END_API_
#endif
