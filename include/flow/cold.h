/** @file
 * Cold flows: recipes for a stream of items, which run anew for each collection.
 *
 * A flow is immutable and counted, so any thread may build on it or collect it, several at once.
 * Operators and terminals take over the reference that they are given, even if they fail;
 * flow_ref() keeps one. They also take their blocks. Callbacks and their `arg` are borrowed for as
 * long as the flow lasts.
 *
 * Building never returns NULL. A bad argument (#FLOW_EMISUSE), a stage of the wrong type
 * (#FLOW_ETYPE) or a lack of memory gives a flow whose collection fails at once, with a message
 * that names the operator. */
#ifndef FLOW_COLD_H
#define FLOW_COLD_H
#include <flow/function.h>
#include <flow/stage.h>
FLOW_BEGIN_API_

/** A flow. */
typedef struct flow_flow flow_t;

/** Returns `flow` with one more reference. Accepts NULL. */
flow_t *flow_ref(flow_t *flow);
/** Gives up a reference. Accepts NULL. */
void flow_unref(flow_t *flow);
/** Returns a flow like `flow` that calls `release(owned)` when it is freed, on whichever thread
 * does that. Without memory it calls it at once. */
flow_t *flow_own(flow_t *flow, void *owned, void (*release)(void *));
/** The type of the items of `flow`, which is borrowed. Never NULL: a flow that could not be built
 * has a stand-in. */
const flow_type_t *flow_item_type(const flow_t *flow);

/** Collects `flow` in this coroutine: moves each item to `item` and runs `body`, which is lent it.
 * A `break`, a `return` or a failure in the body cancels the upstream, whose cleanup ends before
 * this does. Fails as the flow or the body did, and with #FLOW_ETYPE if `item` does not fit. */
FLOW_SUSPENDS flow_collect(flow_co_t *co, flow_t *flow, flow_slot_t item, flow_body_t body);
/** `FLOW_COLLECT(flow_range(0, 10), &self->item) { body }` */
#define FLOW_COLLECT(flow, item) FLOW_FOR(flow_collect, flow, FLOW_SLOT(item))
/** Like flow_collect() with a consumer for a body, which is much faster. #FLOW_STOP and #FLOW_LAST
 * end the collection with success. */
FLOW_SUSPENDS flow_for_each(flow_co_t *co, flow_t *flow, const flow_consumer_t *consumer,
                            void *arg);
/** flow_for_each() from a plain thread. It runs and fails like flow_run_blocking(). */
flow_status_t flow_for_each_blocking(flow_t *flow, const flow_consumer_t *consumer, void *arg);
/** Collects `flow` for its effects, and drops its items. */
FLOW_SUSPENDS flow_drain(flow_co_t *co, flow_t *flow);
/** flow_drain() from a plain thread. It runs and fails like flow_run_blocking(). */
flow_status_t flow_drain_blocking(flow_t *flow);
/** Collects `flow` and emits each of its items, a span at a time where it can. Fails as the flow
 * did, or like flow_emit(). */
FLOW_SUSPENDS flow_emit_all(flow_co_t *co, flow_t *flow);
/** `FLOW_EMIT_ALL(flow_range(0, 10));` */
#define FLOW_EMIT_ALL(flow) FLOW_AWAIT(flow_emit_all(co, flow))

FLOW_END_API_
#endif
