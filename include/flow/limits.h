/** @file
 * Limits on what can grow. Input past one fails quickly with #FLOW_ELIMIT. doc/limits.md also
 * lists those that are options. */
#ifndef FLOW_LIMITS_H
#define FLOW_LIMITS_H
#include <flow/status.h>
FLOW_BEGIN_API_

/** The limits that hold for the whole process. */
typedef enum {
    FLOW_LIMIT_FRAME_DEPTH, /**< Frames on one coroutine's stack: 1,000,000, at most 8,000,000. */
    FLOW_LIMIT_LINE_LENGTH, /**< Bytes in a line, where no option says otherwise: 16 MiB. */
    FLOW_LIMIT_THREADS,     /**< Threads that the library runs, of all dispatchers: 10,000. */
    FLOW_LIMIT_DERIVED_STATES, /**< States that one derived state is computed from: 1,000. */
    FLOW_LIMIT_CHILDREN, /**< Unfinished children of one scope, the global one too: 50,000,000. */
    /** Bytes that the items take in one list, channel or shared flow, without what they point to:
     * 4 GiB, or 1 GiB with 32-bit addresses. */
    FLOW_LIMIT_BUFFER_SIZE,
} flow_limit_t;

/** The value of `limit`, or 0 if there is no such limit. Any thread. */
size_t flow_limit_get(flow_limit_t limit);
/** Changes `limit` from now on. Any thread. Fails with #FLOW_EMISUSE if there is no such limit, or
 * if `value` is 0 or above its maximum. */
flow_status_t flow_limit_set(flow_limit_t limit, size_t value);

FLOW_END_API_
#endif
