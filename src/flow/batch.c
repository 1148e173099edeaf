/* Batches by time, as rules for the pacer. A span of 0 emits what is ready without waiting. */
#include "core/item.h"
#include "flow/pacer.h"
#include <flow/batch.h>

/* Adds the item, and then those behind it, which saves a select for each. */
static flow_status_t gather(flow_pacer_t *pacer, flow_list_t *batch)
{
    size_t ready = flow_min(flow_channel_length(pacer->items), pacer->how->size - batch->count - 1);
    flow_status_t status = flow_list_reserve(batch, 1 + ready);
    if (status == FLOW_OK)
        status = flow_list_append(batch, pacer->item);
    if (status != FLOW_OK || !ready)
        return status;
    flow_slot_t end =
        flow_slot_of(pacer->type, flow_item_at(pacer->type, batch->items, batch->count));
    if (flow_try_receive_many(pacer->items, end, ready, &ready) == FLOW_OK)
        batch->count += ready;
    return FLOW_OK;
}

static flow_status_t batch_item(flow_pacer_t *pacer)
{
    flow_list_t *batch = pacer->held.at;
    bool begins = !pacer->holding;
    if (begins)
        *batch = flow_list_of(pacer->type);
    pacer->holding = true;
    flow_status_t status = gather(pacer, batch);
    if (status != FLOW_OK)
        return status;
    if (batch->count == pacer->how->size || !pacer->how->span) {
        pacer->armed = false;
        return FLOW_OK;
    }
    if (begins)
        flow_pacer_arm(pacer);
    return FLOW_SKIP;
}

static flow_t *batches(const char *name, flow_t *flow, size_t size, size_t capacity,
                       flow_duration_t span)
{
    if (size == 0)
        return flow_refuse(flow,
                           flow_fail(FLOW_EMISUSE, "%s: the size is 0: give 1 or more", name));
    return flow_paced(name, flow,
                      (flow_pacing_t){.on_item = batch_item,
                                      .out = FLOW_TYPE(flow_list_t),
                                      .capacity = capacity,
                                      .span = span,
                                      .size = size});
}

flow_t *flow_chunked_timeout(flow_t *flow, size_t size, flow_duration_t limit)
{
    if (limit <= 0)
        return flow_refuse(flow, flow_fail(FLOW_EMISUSE,
                                           "%s: give a time that is positive, or use "
                                           "flow_batch_ready",
                                           __func__));
    return batches(__func__, flow, size, flow_min(size, FLOW_BUFFERED), limit);
}

flow_t *flow_batch_ready(flow_t *flow, size_t size)
{
    return batches(__func__, flow, size, size, 0);
}
