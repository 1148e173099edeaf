/** @file
 * Dispatchers, which decide on what thread a coroutine runs. */
#ifndef FLOW_DISPATCHER_H
#define FLOW_DISPATCHER_H
#include <flow/status.h>
FLOW_BEGIN_API_

/** Runs coroutines on some thread or threads. */
typedef struct flow_dispatcher flow_dispatcher_t;
/** A stretch of a coroutine that is ready to run, up to its next suspension. */
typedef struct flow_task flow_task_t;

/** The shared pool for computing: work-stealing, with a thread for each core that the process may
 * use, and at least two. Its threads start on first use and sleep when idle. Any thread; never
 * NULL; not to be freed. */
flow_dispatcher_t *flow_dispatcher_default(void);

/** The shared pool for blocking calls. It grows on demand to run 64 tasks at once, or one for each
 * core if that is more, and shrinks when idle. Any thread; never NULL; not to be freed. */
flow_dispatcher_t *flow_dispatcher_io(void);

/** No thread of its own: a coroutine starts, and goes on after each suspension, on the thread that
 * started or woke it, inside that call. Starts and wakes from such a coroutine are queued until it
 * suspends, so the C stack stays bounded. Any thread; never NULL; not to be freed. */
flow_dispatcher_t *flow_dispatcher_unconfined(void);

FLOW_END_API_
#endif
