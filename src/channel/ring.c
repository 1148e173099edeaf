#include "channel/ring.h"
#include "platform/memory.h"

bool flow_ring_init(flow_ring_t *ring, const flow_type_t *type, size_t room)
{
    *ring = (flow_ring_t){0};
    if (room == 0)
        return true;
    if (room > (SIZE_MAX / 2 - type->align) / flow_max(type->size, 1))
        return false;
    ring->memory = flow_alloc(room * type->size + type->align);
    if (!ring->memory)
        return false;
    ring->items = flow_align(ring->memory, type->align);
    ring->room = room;
    return true;
}

void flow_ring_destroy(flow_ring_t *ring, const flow_type_t *type)
{
    for (size_t i = 0; type->drop && i < ring->count; i++)
        flow_item_drop(type, flow_item_at(type, ring->items, flow_ring_index(ring, i)));
    flow_free(ring->memory, ring->room * type->size + type->align);
}

void flow_ring_push_many(flow_ring_t *ring, const flow_type_t *type, void *items, size_t count)
{
    if (count == 0)
        return;
    size_t tail = flow_ring_index(ring, ring->count);
    size_t straight = flow_min(count, ring->room - tail);
    flow_items_move(type, flow_item_at(type, ring->items, tail), items, straight);
    if (straight < count)
        flow_items_move(type, ring->items, flow_item_at(type, items, straight), count - straight);
    ring->count += count;
}

void flow_ring_pop_many(flow_ring_t *ring, const flow_type_t *type, void *out, size_t count)
{
    if (count == 0)
        return;
    size_t straight = flow_min(count, ring->room - ring->head);
    memcpy(out, flow_item_at(type, ring->items, ring->head), straight * type->size);
    if (straight < count)
        memcpy(flow_item_at(type, out, straight), ring->items, (count - straight) * type->size);
    flow_ring_skip(ring, count);
}

static void swap_bytes(char *a, char *b, size_t size)
{
    char held[64];
    for (size_t done = 0; done < size; done += sizeof held) {
        size_t part = flow_min(size - done, sizeof held);
        memcpy(held, a + done, part);
        memcpy(a + done, b + done, part);
        memcpy(b + done, held, part);
    }
}

void flow_ring_evict(flow_ring_t *ring, const flow_type_t *type, void *item)
{
    void *oldest = flow_item_at(type, ring->items, ring->head);
    ring->head = flow_ring_index(ring, 1);
    if (type->drop)
        swap_bytes(oldest, item, type->size);
    else
        flow_copy_bytes(oldest, item, type->size);
}

void flow_ring_adopt(flow_ring_t *ring, const flow_type_t *type, flow_ring_t *larger)
{
    flow_ring_t grown = *larger;
    grown.count = ring->count;
    flow_ring_pop_many(ring, type, grown.items, grown.count);
    *larger = *ring;
    *ring = grown;
}
