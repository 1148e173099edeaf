/** @file
 * The coroutine's clock, and giving way to others. */
#ifndef FLOW_TIME_H
#define FLOW_TIME_H
#include <flow/function.h>
FLOW_BEGIN_API_

/** The clock of the coroutine's dispatcher: monotonic, or under flow_run_test(), virtual. */
flow_duration_t flow_now(flow_co_t *co);
/** Waits at least `duration`: not at all for 0 or less, and until cancelled for #FLOW_FOREVER.
 * Fails if no thread can be started to keep the time. */
FLOW_SUSPENDS flow_delay(flow_co_t *co, flow_duration_t duration);
/** Goes behind everything that is queued on the dispatcher. Checks for cancellation before and
 * after. */
FLOW_SUSPENDS flow_yield(flow_co_t *co);

FLOW_END_API_
#endif
