#include "channel/actors.h"

enum { MAX_KEPT = 32 };
static flow_channel_t *channels[MAX_KEPT];
static flow_job_t *jobs[MAX_KEPT];
static size_t channel_count, job_count;

flow_channel_t *keep_channel(flow_channel_t *channel)
{
    ck_assert(channel && channel_count < MAX_KEPT);
    return channels[channel_count++] = channel;
}

void keep_job(flow_job_t *job)
{
    ck_assert(job && job_count < MAX_KEPT);
    jobs[job_count++] = job;
}

flow_channel_t *dropping_channel_of(size_t capacity, flow_overflow_t overflow)
{
    return keep_channel(flow_channel_new(
        FLOW_TYPE(owned_t), capacity, FLOW_OPTIONS(flow_channel_options_t, .overflow = overflow)));
}

flow_channel_t *channel_of(size_t capacity)
{
    return keep_channel(flow_channel_new(FLOW_TYPE(owned_t), capacity, NULL));
}

void free_kept(void)
{
    while (channel_count > 0) {
        flow_channel_unref(channels[--channel_count]);
        channels[channel_count] = NULL;
    }
    while (job_count > 0) {
        flow_job_unref(jobs[--job_count]);
        jobs[job_count] = NULL;
    }
}

const char *word_for(flow_status_t status)
{
    switch (status) {
    case FLOW_OK:
        return "ok";
    case FLOW_ECANCELLED:
        return "cancelled";
    case FLOW_EABORTED:
        return "aborted";
    case FLOW_ECLOSED:
        return "closed";
    case FLOW_EEMPTY:
        return "empty";
    default:
        return flow_error_message(status);
    }
}

int value_of(owned_t *item)
{
    int value = item->value;
    ck_assert_uint_ne(item->id, 0);
    owned_drop(item);
    return value;
}

flow_status_t offer(flow_channel_t *channel, int value)
{
    owned_t item = owned_new(value);
    flow_status_t status = flow_try_send(channel, FLOW_SLOT(&item));
    ck_assert((item.id == 0) == (status == FLOW_OK));
    owned_drop(&item);
    return status;
}

void fill(flow_channel_t *channel, int from, int to)
{
    for (int value = from; value <= to; value++)
        ck_assert_ok(offer(channel, value));
}

void drain(flow_channel_t *channel)
{
    owned_t item;
    flow_status_t status;
    while ((status = flow_try_receive(channel, FLOW_SLOT(&item))) == FLOW_OK)
        trace("%d", value_of(&item));
    trace("%s", word_for(status));
}

FLOW_DEFINE(sender, (flow_channel_t *channel, int value), (owned_t item, flow_status_t status))
{
    self->status = FLOW_ECANCELLED; /* stays if the call is cancelled */
    FLOW_DEFER {
        ck_assert_uint_eq(self->item.id, 0);
        if (self->status == FLOW_ECANCELLED)
            trace("%d:cancelled", self->value);
    }
    self->item = owned_new(self->value);
    FLOW_TRY(&self->status, flow_send(co, self->channel, FLOW_SLOT(&self->item)));
    if (self->status == FLOW_OK)
        trace("sent%d", self->value);
    else
        trace("%d:%s", self->value, word_for(self->status));
}
FLOW_END

FLOW_DEFINE(receiver, (flow_channel_t *channel, const char *name),
            (owned_t item, flow_status_t status))
{
    self->status = FLOW_ECANCELLED; /* stays if the call is cancelled */
    FLOW_DEFER {
        ck_assert_uint_eq(self->item.id, 0);
        if (self->status == FLOW_ECANCELLED)
            trace("%s:cancelled", self->name);
    }
    FLOW_TRY(&self->status, flow_receive(co, self->channel, FLOW_SLOT(&self->item)));
    if (self->status == FLOW_OK)
        trace("%s=%d", self->name, value_of(&self->item));
    else
        trace("%s:%s", self->name, word_for(self->status));
}
FLOW_END

FLOW_DEFINE(sleeper, (int ms, int value, const char *failure), (owned_t result))
{
    FLOW_DEFER {
        trace("%d:%s", self->value, word_for(flow_outcome(co)));
    }
    SLEEP(self->ms);
    if (self->failure)
        return flow_fail(FLOW_EUSER, "%s", self->failure);
    self->result = owned_new(self->value);
    FLOW_RETURN(owned_t, &self->result);
}
FLOW_END
