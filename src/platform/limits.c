#include "platform/limits.h"

flow_limit_entry_t flow_limits[] = {
    [FLOW_LIMIT_FRAME_DEPTH] = {1000000, 8000000},
    [FLOW_LIMIT_LINE_LENGTH] = {16 << 20, SIZE_MAX / 4},
    [FLOW_LIMIT_THREADS] = {10000, 1 << 22},
    [FLOW_LIMIT_DERIVED_STATES] = {1000, 1 << 20},
    [FLOW_LIMIT_CHILDREN] = {50000000, INT32_MAX},
    [FLOW_LIMIT_BUFFER_SIZE] = {(size_t)1 << (SIZE_MAX > UINT32_MAX ? 32 : 30), SIZE_MAX / 4 + 1},
};

static bool exists(flow_limit_t limit)
{
    return (size_t)limit < sizeof flow_limits / sizeof *flow_limits;
}

size_t flow_limit_get(flow_limit_t limit)
{
    return exists(limit) ? flow_limit(limit) : 0;
}

flow_status_t flow_limit_set(flow_limit_t limit, size_t value)
{
    if (!exists(limit))
        return flow_fail(FLOW_EMISUSE, "flow_limit_set: there is no limit %d", (int)limit);
    if (value == 0 || value > flow_limits[limit].maximum)
        return flow_fail(FLOW_EMISUSE, "flow_limit_set: give a value from 1 to %zu",
                         flow_limits[limit].maximum);
    atomic_store_explicit(&flow_limits[limit].value, value, memory_order_relaxed);
    return FLOW_OK;
}

flow_status_t flow_buffer_too_large(const char *what)
{
    return flow_fail(FLOW_ELIMIT,
                     "%s would hold more than %zu bytes: take its items sooner, or raise "
                     "FLOW_LIMIT_BUFFER_SIZE",
                     what, flow_limit(FLOW_LIMIT_BUFFER_SIZE));
}
