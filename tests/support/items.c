#include "support/items.h"
#include "support/test.h"
#include <errno.h>
#include <stdatomic.h>

enum { MAX_ITEMS = 1 << 24 };

/* The flags are plain and the counters relaxed. So they order nothing themselves, and
 * ThreadSanitizer reports an item that reached another thread without proper ordering. */
static bool is_alive[MAX_ITEMS];
static atomic_long made, alive, copies_before_failure = -1;

static long add(atomic_long *counter, long amount)
{
    return atomic_fetch_add_explicit(counter, amount, memory_order_relaxed);
}

static uint32_t new_id(void)
{
    long id = add(&made, 1) + 1;
    if (id >= MAX_ITEMS)
        ck_abort_msg("a test may make %d items", MAX_ITEMS - 1);
    is_alive[id] = true;
    add(&alive, 1);
    return (uint32_t)id;
}

static void require_alive(uint32_t id, int value, const char *deed)
{
    if (id >= MAX_ITEMS || !is_alive[id])
        ck_abort_msg("item %u, with value %d, was %s when it was not alive", id, value, deed);
}

static void drop_id(uint32_t id, int value)
{
    if (id == 0)
        return;
    require_alive(id, value, "dropped");
    is_alive[id] = false;
    add(&alive, -1);
}

owned_t owned_new(int value)
{
    return (owned_t){value, new_id()};
}

unique_t unique_new(int value)
{
    return (unique_t){value, new_id()};
}

void owned_drop(owned_t *item)
{
    owned_drop_(FLOW_TYPE(owned_t), item);
    *item = (owned_t){0};
}

void unique_drop(unique_t *item)
{
    unique_drop_(FLOW_TYPE(unique_t), item);
    *item = (unique_t){0};
}

long items_alive(void)
{
    return add(&alive, 0);
}

void items_fail_copy_after(long count)
{
    atomic_store_explicit(&copies_before_failure, count, memory_order_relaxed);
}

/* A type's drop need not zero the item, so these do not: that would hide a second drop. */
void owned_drop_(const flow_type_t *type, void *item)
{
    (void)type;
    const owned_t *owned = item;
    drop_id(owned->id, owned->value);
}

void unique_drop_(const flow_type_t *type, void *item)
{
    (void)type;
    const unique_t *unique = item;
    drop_id(unique->id, unique->value);
}

flow_status_t owned_copy_(const flow_type_t *type, void *to, const void *from)
{
    (void)type;
    const owned_t *source = from;
    if (source->id)
        require_alive(source->id, source->value, "copied");
    if (add(&copies_before_failure, -1) == 0)
        return -ENOMEM;
    *(owned_t *)to = source->id ? owned_new(source->value) : *source;
    return FLOW_OK;
}

bool owned_equal_(const flow_type_t *type, const void *a, const void *b)
{
    return owned_hash_(type, a) == owned_hash_(type, b);
}

uint64_t owned_hash_(const flow_type_t *type, const void *item)
{
    (void)type;
    return (uint64_t)((const owned_t *)item)->value;
}

static void assert_all_dropped(void)
{
    long left = add(&alive, -items_alive()); /* without fork, the next test starts clean */
    items_fail_copy_after(-1);
    if (left)
        ck_abort_msg("%ld of %ld items were never dropped", left, add(&made, 0));
}

__attribute__((constructor)) static void check_after_each_test(void)
{
    test_after_each(assert_all_dropped);
}
