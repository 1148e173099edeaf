/** @file
 * Operators that act when a flow starts or ends. The rules of cold.h hold for all of these.
 *
 * Their blocks run in the collector's coroutine, with fresh locals each time. They may suspend, and
 * emit items of the flow's type. A block's failure is the flow's. */
#ifndef FLOW_LIFECYCLE_H
#define FLOW_LIFECYCLE_H
#include <flow/cold.h>
FLOW_BEGIN_API_

/** Runs `action` before the upstream starts. */
flow_t *flow_on_start(flow_t *flow, flow_block_t action);
/** Runs `action` if the upstream completes without an item. */
flow_t *flow_on_empty(flow_t *flow, flow_block_t action);
/** Runs `action` after the upstream's cleanup, however it ended; flow_upstream_outcome() tells how.
 * Unless that is #FLOW_OK, the action is shielded from cancellation, its emits fail with that
 * status, and the flow still ends with it. If the action fails, that suppresses a failure of the
 * upstream. */
flow_t *flow_on_completion(flow_t *flow, flow_block_t action);
/** Runs `handler` in place of a failure of the upstream, which flow_upstream_outcome() gives and
 * `return flow_upstream_outcome(co);` passes on. Cancellation, a failure downstream and a flow that
 * could not be built are not caught. */
flow_t *flow_catch(flow_t *flow, flow_block_t handler);

/** In a block of flow_on_completion(), flow_catch() or flow_retry_when(), and in what it calls: how
 * the upstream ended, with the message. That is #FLOW_OK, its own failure, the failure downstream,
 * or #FLOW_ECANCELLED after a cancellation or an early stop. Elsewhere #FLOW_EMISUSE. */
flow_status_t flow_upstream_outcome(flow_co_t *co);

FLOW_END_API_
#endif
