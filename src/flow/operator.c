/* What suspending operators are written with. */
#include "core/frame.h"
#include "flow/recipe.h"
#include "platform/memory.h"
#include <errno.h>

flow_op_t flow_forward(flow_co_t *co, flow_slot_t item)
{
    flow_sink_t *sink;
    flow_status_t status = flow_current_sink(co, &sink, __func__);
    if (FLOW_LIKELY(status == FLOW_OK))
        status = flow_check_source(sink->type, item, __func__);
    return flow_done(co, FLOW_LIKELY(status == FLOW_OK) ? sink->one(co, sink, item) : status);
}

/* ---- Blocks that are run on an item ---------------------------------------------------------- */

static flow_status_t lending_step(flow_co_t *co, flow_frame_t *frame, void *self,
                                  flow_status_t status)
{
    (void)co, (void)frame, (void)self;
    return status;
}

/* `result` is NULL if none is wanted. */
static flow_op_t call_on(flow_co_t *co, const flow_slot_t *result, flow_slot_t item,
                         flow_block_t block, const char *who)
{
    static const flow_fn_t lending_fn = FLOW_STEP_FN("flow_call_on", flow_env_t, lending_step);
    flow_status_t status = flow_check_output(item.at, who);
    flow_frame_t *frame = status == FLOW_OK ? flow_frame_push(co, &lending_fn) : NULL;
    if (!frame) {
        status = status == FLOW_OK ? flow_push_failure(co) : status;
        flow_block_release(block);
        return flow_done(co, status);
    }
    flow_env_t *env = frame->self;
    *env = frame->env ? *frame->env : (flow_env_t){0};
    env->item = item.at;
    env->item_size = item.size;
    frame->env = env;
    flow_op_t call = result ? flow_call_into(co, *result, block) : flow_call(co, block);
    return flow_op_of(flow_frame_continue(co, frame, flow_op_status(call)));
}

flow_op_t flow_call_on(flow_co_t *co, flow_slot_t item, flow_block_t block)
{
    return call_on(co, NULL, item, block, __func__);
}

flow_op_t flow_call_on_into(flow_co_t *co, flow_slot_t result, flow_slot_t item, flow_block_t block)
{
    return call_on(co, &result, item, block, __func__);
}

/* ---- Slots on the heap ----------------------------------------------------------------------- */

/* Lies just before the item. */
typedef struct {
    const flow_type_t *type;
    void *memory;
} slot_head_t;

static size_t slot_size(const flow_type_t *type)
{
    return sizeof(slot_head_t) + flow_room_for(type, 1);
}

flow_status_t flow_slot_new(flow_slot_t *slot, const flow_type_t *type)
{
    flow_status_t status =
        slot ? flow_check_type(type, __func__)
             : flow_fail(FLOW_EMISUSE, "flow_slot_new: `slot` is NULL: pass &self->slot");
    if (status != FLOW_OK)
        return status;
    slot_head_t *memory = flow_alloc_zeroed(slot_size(type));
    if (!memory)
        return flow_fail(-ENOMEM, "flow_slot_new: no memory for a %s", type->name);
    slot_head_t *item = flow_align(memory + 1, type->align);
    item[-1] = (slot_head_t){type, memory};
    *slot = flow_slot_of(type, item);
    return FLOW_OK;
}

void flow_slot_free(flow_slot_t *slot)
{
    if (!slot || !slot->at)
        return;
    slot_head_t head = ((slot_head_t *)slot->at)[-1];
    flow_item_drop(head.type, slot->at);
    flow_free(head.memory, slot_size(head.type));
    *slot = (flow_slot_t){0};
}
