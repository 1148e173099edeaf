#include "platform/clock.h"

static flow_duration_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return FLOW_SECONDS(now.tv_sec) + now.tv_nsec;
}

flow_duration_t flow_clock_now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

bool flow_clock_reached(flow_duration_t moment)
{
#ifdef CLOCK_MONOTONIC_COARSE
    /* The coarse clock trails by a tick or two of the kernel, each at most 10 ms. */
    if (read_clock(CLOCK_MONOTONIC_COARSE) + FLOW_MS(30) < moment)
        return false;
#endif
    return flow_clock_now() >= moment;
}

flow_duration_t flow_clock_until(flow_duration_t moment)
{
    if (moment == FLOW_FOREVER)
        return FLOW_FOREVER;
    flow_duration_t now = flow_clock_now();
    return moment > now ? moment - now : 0;
}
