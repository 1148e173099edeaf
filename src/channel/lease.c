#include "channel/lease.h"
#include "channel/channel.h"

void flow_channel_end_lease(flow_channel_t *channel)
{
    flow_spin_lock(&channel->lease.lock);
    size_t taken = channel->leased - channel->lease.left;
    channel->lease.left = channel->leased = 0;
    flow_spin_unlock(&channel->lease.lock);
    flow_ring_skip(&channel->ring, taken);
}

flow_status_t flow_channel_take_leasing(flow_channel_t *channel, void *out)
{
    const flow_type_t *type = channel->type;
    flow_ring_t *ring = &channel->ring;
    if (flow_lease_pop(&channel->lease, type, out))
        return FLOW_OK;
    flow_channel_lock(channel);
    /* A waiting sender must get its place as soon as there is one. */
    if (channel->senders.clauses.first || flow_ring_straight(ring) < 2)
        return flow_channel_take_and_unlock(channel, out);
    flow_ring_pop(ring, type, out);
    flow_spin_lock(&channel->lease.lock);
    channel->lease.next = flow_item_at(type, ring->items, ring->head);
    channel->lease.left = channel->leased = flow_ring_straight(ring);
    flow_spin_unlock(&channel->lease.lock);
    flow_spin_unlock(&channel->lock);
    return FLOW_OK;
}
