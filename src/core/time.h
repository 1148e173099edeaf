/* Timers of coroutines. */
#ifndef FLOW_CORE_TIME_H
#define FLOW_CORE_TIME_H
#include "core/coroutine.h"
#include "dispatch/timer.h"

/* flow_timer_start() on the clock of `co`, which is running. */
static inline flow_status_t flow_timer_start_for(flow_co_t *co, flow_timer_t *timer,
                                                 flow_duration_t after)
{
    timer->background = co->job.under_background;
    return flow_timer_start(timer, co->task.dispatcher, after);
}
#endif
