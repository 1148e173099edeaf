/** @file
 * Making a blocking call from a coroutine. */
#ifndef FLOW_BLOCKING_H
#define FLOW_BLOCKING_H
#include <flow/function.h>
FLOW_BEGIN_API_

/** Runs `call(arg)` on flow_dispatcher_io(), and ends as that does, with its message. `arg` is
 * borrowed until then, so it lives in `self` or on the heap.
 *
 * A cancellation keeps a call that has not begun from running. One that has begun is always waited
 * for: `interrupt` (may be NULL) is called once, on the coroutine's dispatcher, to make it return
 * early. That may be just before `call` blocks or just after it has returned, so it should leave
 * lasting state, such as a flag. If the call then fails, the outcome is #FLOW_ECANCELLED.
 *
 * It also fails if no thread can be started. */
FLOW_SUSPENDS flow_blocking(flow_co_t *co, flow_status_t (*call)(void *arg),
                            void (*interrupt)(void *arg), void *arg);

FLOW_END_API_
#endif
