/* Waits of plain threads. They poll briefly, and then select in a coroutine of their own. */
#include "channel/select.h"
#include <flow/run.h>

/* Rounds of flow_back_off() before the thread sleeps. */
enum { POLLS = 12 };

/* The case's status is the outcome, so that its message reaches the thread. */
FLOW_FN(blocked_thread, (flow_selected_t *selected, const flow_case_t *cases, size_t count), ())
{
    FLOW_AWAIT(flow_select(co, self->selected, self->cases, self->count));
    return self->selected->status;
}
FLOW_END

static flow_status_t block_on(flow_selected_t *selected, const flow_case_t *cases, size_t count,
                              bool polling)
{
    for (unsigned polls = 0, round = 0; polling && polls < POLLS; polls++) {
        flow_back_off(&round);
        if (flow_attempt_cases(selected, cases, count))
            return FLOW_OK;
    }
    flow_selected_t decided = {.index = SIZE_MAX};
    flow_status_t status = flow_run_blocking(
        FLOW_BLOCK(blocked_thread, .selected = &decided, .cases = cases, .count = count));
    if (decided.index == SIZE_MAX)
        return status;
    *selected = decided;
    return FLOW_OK;
}

flow_status_t flow_select_blocking(flow_selected_t *selected, const flow_case_t *cases,
                                   size_t count)
{
    bool plain = false;
    flow_status_t status = flow_check_may_block(__func__, "use FLOW_SELECT");
    if (status == FLOW_OK)
        status = flow_check_cases(cases, count, &plain, __func__);
    if (status != FLOW_OK)
        return status;
    if (!selected)
        return flow_fail(FLOW_EMISUSE, "flow_select_blocking: `selected` is NULL");
    if (plain && flow_attempt_cases(selected, cases, count))
        return FLOW_OK;
    return block_on(selected, cases, count, plain);
}

/* Finishes a send or a receive whose first attempt gave `status`. */
static flow_status_t block_on_channel(flow_case_t what, flow_status_t status, flow_duration_t limit)
{
    if (status == FLOW_WOULD_WAIT && (limit > 0 || what.kind_->prepare)) {
        /* Two threads that only poll a rendezvous never meet. */
        bool polling = !what.kind_->prepare && flow_channel_capacity(what.object_) > 0;
        flow_selected_t selected;
        status = block_on(&selected, FLOW_CASES(what, flow_case_timeout(limit)), polling);
        if (status != FLOW_OK)
            return status;
        status = selected.index == 0 ? selected.status : FLOW_WOULD_WAIT;
    }
    return limit == FLOW_FOREVER ? status : flow_report_attempt(status, FLOW_ETIMEOUT);
}

flow_status_t flow_send_blocking(flow_channel_t *channel, flow_slot_t item, flow_duration_t limit)
{
    flow_status_t status = flow_check_may_block(__func__, "use FLOW_SEND");
    if (FLOW_LIKELY(status == FLOW_OK))
        status = flow_check_send(channel, item, __func__);
    if (FLOW_UNLIKELY(status != FLOW_OK))
        return status;
    const flow_type_t *type = channel->type;
    status = flow_needs_copy(type, item) ? FLOW_WOULD_WAIT : flow_channel_put(channel, item.at);
    if (FLOW_LIKELY(status == FLOW_OK))
        return FLOW_OK;
    return block_on_channel(flow_case_send(channel, item), status, limit);
}

flow_status_t flow_receive_blocking(flow_channel_t *channel, flow_slot_t out, flow_duration_t limit)
{
    flow_status_t status = flow_check_may_block(__func__, "use FLOW_RECEIVE");
    if (FLOW_LIKELY(status == FLOW_OK))
        status = flow_check_receive(channel, out, __func__);
    if (FLOW_UNLIKELY(status != FLOW_OK))
        return status;
    status = flow_channel_take(channel, out.at);
    if (FLOW_LIKELY(status == FLOW_OK))
        return FLOW_OK;
    return block_on_channel(flow_case_receive(channel, out), status, limit);
}
