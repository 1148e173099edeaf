/* The monotonic clock. */
#ifndef FLOW_PLATFORM_CLOCK_H
#define FLOW_PLATFORM_CLOCK_H
#include <flow/base.h>
#include <time.h>

flow_duration_t flow_clock_now(void);
/* Whether `moment` has come. Cheaper than a reading while it is far off. */
bool flow_clock_reached(flow_duration_t moment);
/* What is left until `moment`: never negative, and FLOW_FOREVER for FLOW_FOREVER. */
flow_duration_t flow_clock_until(flow_duration_t moment);

/* `moment`, which is not negative, plus `span`; FLOW_FOREVER if that is too much. */
static inline flow_duration_t flow_time_add(flow_duration_t moment, flow_duration_t span)
{
    return span > FLOW_FOREVER - moment ? FLOW_FOREVER : moment + span;
}

/* `span` is not negative. It is cut to what any time_t holds. */
static inline struct timespec flow_timespec(flow_duration_t span)
{
    flow_duration_t seconds = span / FLOW_SECONDS(1);
    return (struct timespec){.tv_sec = (time_t)(seconds > INT32_MAX ? INT32_MAX : seconds),
                             .tv_nsec = (long)(span % FLOW_SECONDS(1))};
}

/* `span`, which is not negative, as poll() takes it: rounded up, and -1 for FLOW_FOREVER. */
static inline int flow_timeout_ms(flow_duration_t span)
{
    flow_duration_t ms = span / FLOW_MS(1) + (span % FLOW_MS(1) != 0);
    return span == FLOW_FOREVER ? -1 : (int)(ms > INT32_MAX ? INT32_MAX : ms);
}
#endif
