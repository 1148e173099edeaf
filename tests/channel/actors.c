#include "channel/actors.h"

flow_channel_t *dropping_channel_of(size_t capacity, flow_overflow_t overflow)
{
    return keep_channel(flow_channel_new(
        FLOW_TYPE(owned_t), capacity, FLOW_OPTIONS(flow_channel_options_t, .overflow = overflow)));
}

flow_channel_t *channel_of(size_t capacity)
{
    return keep_channel(flow_channel_new(FLOW_TYPE(owned_t), capacity, NULL));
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
