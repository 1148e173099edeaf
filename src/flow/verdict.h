/* What a user's callback returned, for operators that call one outside a stage. */
#ifndef FLOW_FLOW_VERDICT_H
#define FLOW_FLOW_VERDICT_H
#include <flow/stage.h>

/* Does the callback's output count? */
static inline bool flow_verdict_counts(flow_status_t verdict)
{
    return verdict == FLOW_OK || verdict == FLOW_LAST;
}

/* Returns the failure, if it is one, and sets `*stopped` if the flow ends with this item. */
static inline flow_status_t flow_verdict_heed(const flow_callback_t_ *callback,
                                              flow_status_t verdict, bool *stopped)
{
    if (verdict <= 0)
        return verdict;
    if (verdict == FLOW_STOP || verdict == FLOW_LAST)
        *stopped = true;
    else if (verdict != FLOW_SKIP)
        return flow_fail(
            FLOW_EMISUSE,
            "%s returned %d: return FLOW_OK, FLOW_SKIP, FLOW_STOP, FLOW_LAST or a failure",
            callback->name_, verdict);
    return FLOW_OK;
}
#endif
