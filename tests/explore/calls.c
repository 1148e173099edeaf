#include "explore/calls.h"
#include <errno.h>

static const flow_type_t *type_of(const stage_t *stage, const case_t *what)
{
    return what->verb <= RECEIVE ? flow_channel_type(stage->channels[what->object])
                                 : FLOW_TYPE(unique_t);
}

static token_t *item_of(stage_t *stage, const call_t *call, const case_t *what, unsigned index)
{
    char *items = (char *)stage->items[call->actor][what - call->cases];
    return (token_t *)(items + index * type_of(stage, what)->size);
}

static flow_slot_t slot_of(stage_t *stage, const call_t *call, const case_t *what)
{
    token_t *first = item_of(stage, call, what, 0);
    return what->copies ? FLOW_SLOT((const token_t *)first)
                        : flow_slot_of(type_of(stage, what), first);
}

static call_t *begin(stage_t *stage, unsigned actor)
{
    record_t *record = &stage->history.actors[actor];
    call_t *call = &record->calls[record->count++];
    call->actor = actor;
    for (case_t *what = call->cases; what < call->cases + call->case_count; what++) {
        bool gives = what->verb == SEND || what->verb == COMPLETE;
        const flow_type_t *type = type_of(stage, what);
        what->copies = gives && what->count == 1 && (type->copy || !type->drop) && !sim_random(4);
        for (unsigned i = 0; gives && i < what->count; i++) {
            EXPECT(stage->values + 1 < NEVER_RECEIVED);
            what->ids[i] = ++stage->values;
            *item_of(stage, call, what, i) = token_for(type, what->ids[i]);
        }
    }
    call->began = ++stage->events;
    return call;
}

/* Checks who has the items now, and drops the caller's. */
static void collect(stage_t *stage, call_t *call, case_t *what, bool won)
{
    bool gets = what->verb == RECEIVE || what->verb == AWAIT;
    bool moves = type_of(stage, what)->drop && !what->copies;
    bool takes_anyway =
        what->verb == SEND && !call->selects && call->limit > 0 && stage->coroutines[call->actor];
    if (gets && won && !call->number)
        call->number = 1;
    for (unsigned i = 0; i < MOST_ITEMS; i++) {
        token_t *item = item_of(stage, call, what, i);
        if (gets) {
            if ((item->value != 0) != (won && i < call->number))
                sim_fail("a call got %s items than it reported", item->value ? "more" : "fewer");
            EXPECT(item->value <= stage->values);
            what->ids[i] = item->value;
            receipt_t *receipt = &stage->history.receipts[item->value];
            if (item->value && receipt->call)
                sim_fail("item %u was delivered twice", item->value);
            *receipt = (receipt_t){call, i};
        } else if (won || !takes_anyway) {
            EXPECT(item->value == (won && moves && i < what->count ? 0 : what->ids[i]));
        }
        token_drop(item);
    }
}

/* `status` is the call's own. What a select decided is in the call already. */
static void end(stage_t *stage, call_t *call, flow_status_t status, flow_duration_t began)
{
    call->ended = ++stage->events;
    if (call->selects && status == FLOW_OK && call->selected.index == call->case_count)
        status = FLOW_ETIMEOUT;
    if (!call->selects || status != FLOW_OK)
        call->selected = (flow_selected_t){0, status};
    bool not_now = status == FLOW_EFULL || status == FLOW_EEMPTY || status == -EBUSY;
    EXPECT(!not_now || call->limit == 0);
    EXPECT(status != FLOW_ETIMEOUT || sim_now() - began >= call->limit);
    call->gave_up = not_now || status == FLOW_ETIMEOUT || status == FLOW_ECANCELLED;
    for (unsigned i = 0; i < call->case_count; i++)
        collect(stage, call, &call->cases[i],
                call->selected.status == FLOW_OK && call->selected.index == i);
}

/* ---- Calls that do not wait ------------------------------------------------------------------ */

static flow_status_t try_acquire(const stage_t *stage, bool writing)
{
    if (stage->rwlock)
        return (writing ? flow_rwlock_try_write_lock : flow_rwlock_try_read_lock)(stage->rwlock);
    return stage->mutex ? flow_mutex_try_lock(stage->mutex, NULL)
                        : flow_semaphore_try_acquire(stage->semaphore);
}

static flow_status_t release(const stage_t *stage, bool writing)
{
    if (stage->rwlock)
        return (writing ? flow_rwlock_write_unlock : flow_rwlock_read_unlock)(stage->rwlock);
    return stage->mutex ? flow_mutex_unlock(stage->mutex, NULL)
                        : flow_semaphore_release(stage->semaphore);
}

static void cancel_actor(stage_t *stage, unsigned actor)
{
    record_t *record = &stage->history.actors[actor];
    if (!stage->coroutines[actor])
        return;
    if (record->doomed > stage->events)
        record->doomed = ++stage->events;
    flow_job_cancel(stage->coroutines[actor]);
    if (record->cancelled > stage->events)
        record->cancelled = ++stage->events;
}

/* To the model, it is a send of as many as went. */
static flow_status_t try_send_many(flow_channel_t *channel, flow_slot_t first, case_t *what)
{
    size_t sent = what->count;
    flow_status_t status = flow_try_send_many(channel, first, what->count, &sent);
    what->count = (unsigned)sent;
    return status;
}

static flow_status_t try_call(stage_t *stage, call_t *call)
{
    case_t *what = &call->cases[0];
    flow_channel_t *channel = stage->channels[what->object % CHANNELS];
    flow_slot_t slot = slot_of(stage, call, what);
    switch (what->verb) {
    case SEND:
        return what->count > 1 ? try_send_many(channel, slot, what) : flow_try_send(channel, slot);
    case RECEIVE:
        return what->count > 1 ? flow_try_receive_many(channel, slot, what->count, &call->number)
                               : flow_try_receive(channel, slot);
    case AWAIT:
        return flow_job_result(stage->job, slot);
    case ACQUIRE:
        return try_acquire(stage, what->object);
    case RELEASE:
        return release(stage, what->object);
    case COMPLETE:
        return flow_job_complete(stage->job, slot);
    case FAIL:
        return flow_job_fail(stage->job, flow_fail(SOME_FAILURE, "failed by hand"));
    case CLOSE:
        call->number =
            flow_channel_close(channel, what->count ? flow_fail(SOME_FAILURE, "closed") : FLOW_OK);
        break;
    case CANCEL_CHANNEL:
        flow_channel_cancel(channel);
        break;
    case LENGTH:
        call->number = flow_channel_length(channel);
        break;
    case CANCEL_JOB:
        flow_job_cancel(stage->job);
        break;
    case CANCEL_ACTOR:
        cancel_actor(stage, what->object);
        break;
    case SETTLE:
        break;
    }
    return FLOW_OK;
}

/* ---- Calls that may -------------------------------------------------------------------------- */

/* Returns how many there are, with the timeout last. */
static size_t list_cases(stage_t *stage, call_t *call, flow_case_t cases[MOST_CASES + 1])
{
    for (size_t i = 0; i < call->case_count; i++) {
        case_t *what = &call->cases[i];
        flow_channel_t *channel = stage->channels[what->object];
        flow_slot_t slot = slot_of(stage, call, what);
        cases[i] = what->verb == SEND      ? flow_case_send(channel, slot)
                   : what->verb == RECEIVE ? flow_case_receive(channel, slot)
                                           : flow_case_await(stage->job, slot);
    }
    cases[call->case_count] = flow_case_timeout(call->limit);
    return call->case_count + 1;
}

static flow_status_t block(stage_t *stage, call_t *call)
{
    case_t *what = &call->cases[0];
    flow_slot_t slot = slot_of(stage, call, what);
    flow_case_t cases[MOST_CASES + 1];
    if (call->selects)
        return flow_select_blocking(&call->selected, cases, list_cases(stage, call, cases));
    if (call->limit == 0)
        return try_call(stage, call);
    if (what->verb == AWAIT)
        return flow_job_await_blocking(stage->job, slot);
    return (what->verb == SEND ? flow_send_blocking : flow_receive_blocking)(
        stage->channels[what->object], slot, call->limit);
}

void call_blocking(stage_t *stage, unsigned actor)
{
    flow_duration_t began = sim_now();
    call_t *call = begin(stage, actor);
    end(stage, call, block(stage, call), began);
}

static FLOW_SUSPENDS acquire(flow_co_t *co, const stage_t *stage, bool writing)
{
    if (stage->rwlock)
        return (writing ? flow_rwlock_write_lock : flow_rwlock_read_lock)(co, stage->rwlock);
    return stage->mutex ? flow_mutex_lock(co, stage->mutex, NULL)
                        : flow_semaphore_acquire(co, stage->semaphore);
}

static FLOW_SUSPENDS suspend(flow_co_t *co, stage_t *stage, call_t *call)
{
    case_t *what = &call->cases[0];
    flow_channel_t *channel = stage->channels[what->object % CHANNELS];
    flow_slot_t slot = slot_of(stage, call, what);
    flow_case_t cases[MOST_CASES + 1];
    if (call->selects)
        return (call->unbiased ? flow_select_unbiased : flow_select)(
            co, &call->selected, cases, list_cases(stage, call, cases));
    if (call->limit == 0)
        return flow_op_of(try_call(stage, call));
    if (what->verb == ACQUIRE)
        return acquire(co, stage, what->object);
    if (what->verb == AWAIT)
        return flow_job_await(co, stage->job, slot);
    if (what->verb == SEND)
        return what->count > 1 ? flow_send_many(co, channel, slot, what->count)
                               : flow_send(co, channel, slot);
    return what->count > 1 ? flow_receive_many(co, channel, slot, what->count, &call->number)
                           : flow_receive(co, channel, slot);
}

FLOW_DEFINE(call_suspending, (stage_t *stage, unsigned actor),
            (call_t *call, flow_duration_t began, flow_status_t status, flow_status_t scope_status))
{
    self->began = sim_now();
    self->call = begin(self->stage, self->actor);
    self->status = FLOW_ECANCELLED;
    FLOW_DEFER {
        const record_t *record = &self->stage->history.actors[self->actor];
        end(self->stage, self->call, self->status, self->began);
        if (self->status == FLOW_ECANCELLED)
            EXPECT(record->doomed < self->call->ended);
        else if (self->call->selects || self->call->limit > 0)
            EXPECT(record->cancelled > self->call->began);
    }
    if (self->call->selects || self->call->limit == 0 || self->call->limit == FLOW_FOREVER) {
        FLOW_TRY(&self->status, suspend(co, self->stage, self->call));
        return FLOW_OK;
    }
    FLOW_CATCHING(&self->scope_status) {
        FLOW_WITH_TIMEOUT(self->call->limit) {
            FLOW_TRY(&self->status, suspend(co, self->stage, self->call));
        }
    }
    EXPECT(self->scope_status == (self->status == FLOW_ECANCELLED ? FLOW_ETIMEOUT : FLOW_OK));
    if (self->scope_status != FLOW_OK)
        self->status = self->scope_status;
}
FLOW_END
