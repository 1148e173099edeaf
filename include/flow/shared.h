/** @file
 * Shared flows: hot flows that give each of their items to every subscriber.
 *
 * A subscriber is a collection of flow_from_shared(). Each gets its own copy of an item. Any thread
 * that holds a reference may call everything here. */
#ifndef FLOW_SHARED_H
#define FLOW_SHARED_H
#include <flow/channel.h>
#include <flow/cold.h>
#include <flow/list.h>
FLOW_BEGIN_API_

/** A counted shared flow. */
typedef struct flow_shared flow_shared_t;

/** Options of flow_shared_new(). Both sizes may be #FLOW_UNLIMITED, and take memory only as they
 * fill. */
typedef struct {
    size_t size_;     /**< Set by FLOW_OPTIONS(). */
    const char *name; /**< For dumps; copied. */
    size_t replay;    /**< How many of the newest items a new subscriber gets first. */
    size_t extra;     /**< How many more than that a subscriber may fall behind. */
    /** What an emit does when a subscriber is that far behind. A drop policy needs a size. */
    flow_overflow_t overflow;
} flow_shared_options_t;

/** Makes a shared flow, of which the caller owns one reference. `options` may be NULL. Returns NULL
 * without memory, for a move-only type or for a bad argument, and flow_error_message() of
 * `-ENOMEM`, #FLOW_ETYPE or #FLOW_EMISUSE then says why. */
flow_shared_t *flow_shared_new(const flow_type_t *type, const flow_shared_options_t *options);
/** Returns `shared` with one more reference. Accepts NULL. */
flow_shared_t *flow_shared_ref(flow_shared_t *shared);
/** Gives up a reference. The last drops the replay cache. Accepts NULL. */
void flow_shared_unref(flow_shared_t *shared);

/** @name Emitting
 * These fail with #FLOW_EMISUSE on what flow_share_in() made, and an emit fails with the close
 * status after flow_shared_close(), or with #FLOW_ELIMIT past #FLOW_LIMIT_BUFFER_SIZE.
 * @{ */

/** Emits `item`, and waits while the buffer is full, or without a buffer until every subscriber has
 * taken it. It takes the item even if it fails, unless with #FLOW_ETYPE or #FLOW_EMISUSE. `shared`
 * is borrowed until it returns. */
FLOW_SUSPENDS flow_shared_emit(flow_co_t *co, flow_shared_t *shared, flow_slot_t item);
/** `FLOW_SHARED_EMIT(self->events, &self->event);` */
#define FLOW_SHARED_EMIT(shared, ...) \
    FLOW_AWAIT(flow_shared_emit(co, shared, FLOW_SLOT(__VA_ARGS__)))
/** Emits `item` if that needs no wait, or else fails with #FLOW_EFULL. Only success takes it. */
flow_status_t flow_shared_try_emit(flow_shared_t *shared, flow_slot_t item);
/** flow_shared_emit() from a plain thread, which fails with #FLOW_ETIMEOUT after `limit`. Only
 * success takes the item. From a coroutine whose dispatcher it would stall, it fails with
 * #FLOW_EMISUSE. */
flow_status_t flow_shared_emit_blocking(flow_shared_t *shared, flow_slot_t item,
                                        flow_duration_t limit);
/** Ends the flow. Subscribers, later ones too, get what they have yet to take, including the items
 * of waiting emitters. They then complete if `cause` is #FLOW_OK, and else fail with it and its
 * message. Only the first close counts: later ones fail with #FLOW_ECLOSED. */
flow_status_t flow_shared_close(flow_shared_t *shared, flow_status_t cause);
/** Empties the replay cache. Subscribers still get what they have yet to take. */
flow_status_t flow_shared_reset_replay_cache(flow_shared_t *shared);

/** @}
 * @name Subscribing
 * @{ */

/** The replay cache and then every later item, until `shared` is closed. It takes a reference of
 * its own. A collection is subscribed before it first suspends. flow_on() and a flow_buffer() of
 * capacity 0 directly after it do nothing. */
flow_t *flow_from_shared(flow_shared_t *shared);
/** Runs `action` in each collection once that has subscribed, and before its first item, so that
 * what the action provokes is not missed. The action may emit. `flow` must come straight from
 * flow_from_shared(), flow_from_state() or this function, or the result is #FLOW_EMISUSE. */
flow_t *flow_on_subscription(flow_t *flow, flow_block_t action);
/** Sets `*list` to a new list of copies of the replay cache, oldest first, for flow_list_clear() to
 * free. Fails with `-ENOMEM`, as a copy does, or with #FLOW_EMISUSE for NULL. */
flow_status_t flow_shared_replay_cache(flow_shared_t *shared, flow_list_t *list);
/** How many subscribers there are just now; 0 for NULL. */
size_t flow_shared_subscription_count(flow_shared_t *shared);
/** That count as a `size_t`, and then every change of it, however brief. It never completes. */
flow_t *flow_shared_subscription_counts(flow_shared_t *shared);

/** @} */
FLOW_END_API_
#endif
