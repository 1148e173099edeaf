/* Upstreams that run in a child, behind a channel. */
#include "channel/stream.h"
#include "flow/buffering.h"
#include "flow/collection.h"
#include <errno.h>
#include <flow/list.h>

/* ---- The child ------------------------------------------------------------------------------- */

/* It starts the upstream even if it is cancelled, so that the upstream's cleanup runs (BUF-1). */
FLOW_FN(fill_buffer, (flow_t *flow), ())
{
    FLOW_AWAIT(flow_op_of(flow_pour_out(co, flow_ref(self->flow), "flow_buffer")));
}
FLOW_END

size_t flow_buffering_capacity(const flow_buffering_t *buffering)
{
    if (buffering->capacity != FLOW_DEFAULT_CAPACITY)
        return buffering->capacity;
    return buffering->overflow == FLOW_OVERFLOW_SUSPEND ? FLOW_BUFFERED : 1;
}

flow_status_t flow_buffering_start(const flow_buffering_t *buffering, flow_t *flow,
                                   flow_channel_t **channel, flow_scope_t *scope,
                                   flow_launch_options_t options, const char *who)
{
    flow_t *inner = buffering->inner;
    *channel = flow_channel_new(inner->type, flow_buffering_capacity(buffering),
                                FLOW_OPTIONS(flow_channel_options_t, .name = options.name,
                                             .overflow = buffering->overflow));
    if (!*channel)
        return flow_fail(-ENOMEM, "%s: no memory for a channel", who);
    flow_block_t block = FLOW_BLOCK(fill_buffer, .flow = inner);
    if (buffering->concurrent)
        block = flow_block_of(inner->core->producer.block.fn_, inner->core->producer.block.args_);
    options.size_ = sizeof options;
    if (buffering->dispatcher)
        options.dispatcher = buffering->dispatcher;
    return flow_channel_feed(*channel, scope, flow_block_with_flow(block, flow_ref(flow)), &options,
                             who);
}

flow_status_t flow_feed(flow_co_t *co, flow_channel_t **channel, flow_t *flow, size_t capacity,
                        flow_overflow_t overflow)
{
    if (!channel) {
        flow_unref(flow);
        return flow_fail(FLOW_EMISUSE, "flow_feed: `channel` is NULL: pass &self->channel");
    }
    flow_channel_t *made = NULL;
    flow_status_t status = flow_check_flow(flow, __func__);
    if (status == FLOW_OK)
        status = flow_check_overflow(overflow, __func__);
    if (status == FLOW_OK)
        status = flow_buffering_start(
            &(flow_buffering_t){.inner = flow, .capacity = capacity, .overflow = overflow}, flow,
            &made, flow_scope_of(co), (flow_launch_options_t){.background = true}, __func__);
    if (status == FLOW_OK)
        *channel = made;
    else
        flow_channel_unref(made);
    flow_unref(flow);
    return status;
}

flow_status_t flow_feed_outcome(flow_co_t *co, flow_status_t status)
{
    return status == FLOW_ECLOSED ? FLOW_OK : flow_prefer_cancellation(co, status);
}

/* ---- The collector's side -------------------------------------------------------------------- */

/* Items that the collector has taken leave room for others. So a span is taken only if that cannot
 * be told by the clock, and is small beside the capacity or has no capacity to keep to. */
static size_t span_limit(flow_co_t *co, const flow_buffering_t *buffering)
{
    bool spans = buffering->overflow == FLOW_OVERFLOW_SUSPEND &&
                 flow_buffering_capacity(buffering) >= FLOW_BUFFERED &&
                 flow_collector_takes_spans(co);
    return spans ? flow_span_length(buffering->inner->type) : 1;
}

static FLOW_SUSPENDS receive(flow_co_t *co, flow_channel_t *channel, flow_slot_t first,
                             size_t limit, size_t *count)
{
    *count = 1;
    return limit == 1 ? flow_receive(co, channel, first)
                      : flow_receive_many(co, channel, first, limit, count);
}

FLOW_FN(buffered, (flow_buffering_t how),
        (flow_channel_t *channel, flow_gauged_t gauged, flow_list_t span, flow_slot_t first, size_t limit, size_t count))
{
    if (!self->how.wanted && self->how.dispatcher == flow_dispatcher_of(co)) {
        FLOW_EMIT_ALL(flow_ref(self->how.inner));
        return FLOW_OK;
    }
    FLOW_DEFER {
        flow_gauge_remove(self->how.gauge, &self->gauged);
        flow_channel_unref(self->channel);
        flow_list_clear(&self->span);
    }
    self->limit = span_limit(co, &self->how);
    self->span = flow_list_of(self->how.inner->type);
    FLOW_CHECK(flow_list_reserve(&self->span, self->limit));
    self->first = flow_slot_of(self->span.type, self->span.items);
    FLOW_CHECK(flow_buffering_start(&self->how, self->how.inner, &self->channel, flow_scope_of(co),
                                    (flow_launch_options_t){.start = FLOW_START_ATOMIC},
                                    "flow_buffer"));
    flow_gauge_add(self->how.gauge, &self->gauged, self->channel);
    FLOW_SCOPE {
        /* Before the child is awaited: it may have closed the channel and still be running, or its
         * cleanup may wait for a thread that is blocked in a send. */
        FLOW_DEFER {
            flow_channel_cancel(self->channel);
        }
        for (;;) {
            flow_status_t status;
            FLOW_TRY(&status, receive(co, self->channel, self->first, self->limit, &self->count));
            if (status == FLOW_ECLOSED)
                break;
            FLOW_CHECK(status);
            FLOW_AWAIT(self->count == 1 ? flow_emit(co, self->first)
                                        : flow_emit_many(co, self->first, self->count));
        }
    }
}
FLOW_END

/* ---- Building and fusing --------------------------------------------------------------------- */

flow_buffering_t flow_buffering_of(flow_t *flow)
{
    const flow_buffering_t *how = flow_arguments_of(flow, &buffered_fn_);
    return how ? *how : (flow_buffering_t){.inner = flow, .capacity = FLOW_DEFAULT_CAPACITY};
}

flow_t *flow_buffered(const char *name, flow_t *flow, flow_buffering_t how)
{
    return flow_operator(name, flow, flow->type, FLOW_BLOCK(buffered, .how = how));
}

static size_t add_capacities(size_t earlier, size_t later)
{
    if (earlier == FLOW_DEFAULT_CAPACITY || later == FLOW_DEFAULT_CAPACITY)
        return earlier == FLOW_DEFAULT_CAPACITY ? later : earlier;
    size_t sum = earlier + later;
    return sum < earlier || sum >= FLOW_DEFAULT_CAPACITY ? FLOW_UNLIMITED : sum;
}

/* HOT-14: a hot flow has no upstream to hold up, and a state is conflated already. */
static bool adds_nothing(const flow_t *flow, size_t capacity, flow_overflow_t overflow)
{
    if (overflow == FLOW_OVERFLOW_SUSPEND)
        return capacity == 0 && flow_heat_of(flow) != FLOW_COLD;
    return overflow == FLOW_DROP_OLDEST && flow_heat_of(flow) == FLOW_HOT_STATE &&
           (capacity <= 1 || capacity == FLOW_DEFAULT_CAPACITY);
}

static flow_t *buffer(const char *name, flow_t *flow, size_t capacity, flow_overflow_t overflow)
{
    flow = flow_require(name, flow);
    flow_status_t status = flow_check_overflow(overflow, name);
    if (status != FLOW_OK)
        return flow_refuse(flow, status);
    if (adds_nothing(flow, capacity, overflow))
        return flow;
    flow_buffering_t how = flow_buffering_of(flow);
    how.wanted = true;
    if (overflow == FLOW_OVERFLOW_SUSPEND) {
        how.capacity = add_capacities(how.capacity, capacity);
    } else {
        how.capacity = capacity;
        how.overflow = overflow;
    }
    return flow_buffered(name, flow, how);
}

flow_t *flow_buffer(flow_t *flow, size_t capacity, flow_overflow_t overflow)
{
    return buffer(__func__, flow, capacity, overflow);
}

flow_t *flow_conflate(flow_t *flow)
{
    return buffer(__func__, flow, 0, FLOW_DROP_OLDEST);
}

flow_t *flow_on(flow_t *flow, flow_dispatcher_t *dispatcher)
{
    flow = flow_require(__func__, flow);
    if (!dispatcher)
        return flow_refuse(
            flow, flow_fail(FLOW_EMISUSE,
                            "flow_on: the dispatcher is NULL: check that it could be made"));
    if (flow_heat_of(flow) != FLOW_COLD)
        return flow;
    flow_buffering_t how = flow_buffering_of(flow);
    if (!how.dispatcher)
        how.dispatcher = dispatcher;
    return flow_buffered(__func__, flow, how);
}

flow_t *flow_concurrent(flow_t *flow)
{
    flow = flow_require(__func__, flow);
    if (!flow_is_refused(flow) &&
        (flow->core->kind != FLOW_NODE_PRODUCER || flow->core->producer.scratch))
        return flow_refuse(flow, flow_fail(FLOW_EMISUSE,
                                           "flow_concurrent: the flow has no producer of its own: "
                                           "pass what flow_source or flow_operator returned"));
    return flow_buffered(flow->core->name ? flow->core->name : __func__, flow,
                         (flow_buffering_t){flow, true, true, .capacity = FLOW_DEFAULT_CAPACITY});
}
