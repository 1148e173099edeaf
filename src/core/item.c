#include "core/item.h"
#include "core/bytes.h"
#include "platform/cause.h"

bool flow_type_same(const flow_type_t *a, const flow_type_t *b)
{
    if (a == b || !a || !b)
        return a == b;
    if (a->size != b->size || a->kind_ != b->kind_)
        return false;
    return a->kind_ != FLOW_OTHER_ || (a->name && b->name && strcmp(a->name, b->name) == 0);
}

void flow_type_drop(const flow_type_t *type, void *item)
{
    if (!type->drop)
        return;
    flow_aside_t aside;
    flow_aside_begin(&aside);
    type->drop(type, item);
    flow_aside_end(&aside);
    memset(item, 0, type->size);
}

void flow_items_drop_each(const flow_type_t *type, void *items, size_t count)
{
    if (type->drop == flow_bytes_drop_ && type->size == sizeof(flow_bytes_t))
        flow_bytes_unref_many(items, count);
    else
        for (size_t index = 0; index < count; index++)
            flow_type_drop(type, flow_item_at(type, items, index));
}

flow_status_t flow_type_copy(const flow_type_t *type, void *to, const void *from)
{
    if (!type->copy && !type->drop) {
        flow_copy_bytes(to, from, type->size);
        return FLOW_OK;
    }
    memset(to, 0, type->size);
    if (!type->copy)
        return flow_fail(FLOW_ETYPE, "%s is move-only: give its type a .copy", type->name);
    flow_status_t status = type->copy(type, to, from);
    if (status > 0)
        status = flow_fail(FLOW_EMISUSE, "the .copy of %s returned %d: return FLOW_OK or a failure",
                           type->name, status);
    if (status != FLOW_OK)
        memset(to, 0, type->size);
    return status;
}

bool flow_type_equal(const flow_type_t *type, const void *a, const void *b)
{
    return type->equal ? type->equal(type, a, b) : memcmp(a, b, type->size) == 0;
}

uint64_t flow_type_hash(const flow_type_t *type, const void *item)
{
    return type->hash ? type->hash(type, item) : flow_hash_bytes(item, type->size);
}

flow_status_t flow_check_count(size_t count, size_t size, const char *who)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX)
        return flow_fail(FLOW_EMISUSE, "%s: no array has %zu items: check the count", who, count);
    return FLOW_OK;
}

flow_status_t flow_check_type(const flow_type_t *type, const char *who)
{
    if (!type || !type->name || !type->size || !flow_is_alignment(type->align) ||
        type->size % type->align)
        return flow_fail(FLOW_EMISUSE,
                         "%s: the item type is missing or malformed: pass FLOW_TYPE(T)", who);
    if (type->size > FLOW_LARGEST_OBJECT)
        return flow_fail(FLOW_ELIMIT, "%s: %s is larger than 1 GiB: pass a pointer to it", who,
                         type->name);
    return FLOW_OK;
}

flow_status_t flow_check_copyable(const flow_type_t *type, const char *who)
{
    flow_status_t status = flow_check_type(type, who);
    if (status == FLOW_OK && flow_type_is_move_only(type))
        return flow_fail(FLOW_ETYPE, "%s must copy %s, which is move-only: give its type a .copy",
                         who, type->name);
    return status;
}

static const char *describe(unsigned kind)
{
    switch (kind) {
    case FLOW_SIGNED_:
        return "a signed integer";
    case FLOW_UNSIGNED_:
        return "an unsigned integer";
    case FLOW_REAL_:
        return "a floating-point number";
    default:
        return "an object";
    }
}

flow_status_t flow_check_odd_slot(const flow_type_t *type, flow_slot_t slot, bool written,
                                  const char *who)
{
    unsigned kind = slot.kind & ~(unsigned)FLOW_CONST_;
    if (!slot.at)
        return flow_fail(FLOW_EMISUSE, "%s: the slot is NULL: pass FLOW_SLOT(&item)", who);
    if (slot.size != type->size || kind != type->kind_)
        return flow_fail(FLOW_ETYPE, "%s: the slot holds %s of %u bytes: declare it as %s", who,
                         describe(kind), (unsigned)slot.size, type->name);
    if (written && flow_slot_is_const(slot))
        return flow_fail(FLOW_EMISUSE, "%s: the slot is const: pass one that can be written", who);
    if (flow_slot_is_const(slot) && flow_type_is_move_only(type))
        return flow_fail(FLOW_ETYPE,
                         "%s: a const %s must be copied, but it is move-only: "
                         "drop the const, or give its type a .copy",
                         who, type->name);
    return FLOW_OK;
}
