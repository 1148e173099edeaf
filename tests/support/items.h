/* Items that own something. A test fails unless each one was dropped exactly once by its end. */
#ifndef TESTS_SUPPORT_ITEMS_H
#define TESTS_SUPPORT_ITEMS_H
#include <flow/item.h>

/* `id` is 0 in an item that was moved or dropped. Items are equal if their values are. */
typedef struct {
    int value;
    uint32_t id;
} owned_t;

/* The same, but move-only. */
typedef struct {
    int value;
    uint32_t id;
} unique_t;

/* Any thread. Dropping zeroes the item, and accepts one that is zero already. */
owned_t owned_new(int value);
unique_t unique_new(int value);
void owned_drop(owned_t *item);
void unique_drop(unique_t *item);

/* How many items, copies among them, have been made and not yet dropped. */
long items_alive(void);

/* Lets `count` more copies succeed. The next one, and only that, fails with -ENOMEM. */
void items_fail_copy_after(long count);

void owned_drop_(const flow_type_t *type, void *item);
void unique_drop_(const flow_type_t *type, void *item);
flow_status_t owned_copy_(const flow_type_t *type, void *to, const void *from);
bool owned_equal_(const flow_type_t *type, const void *a, const void *b);
uint64_t owned_hash_(const flow_type_t *type, const void *item);
FLOW_DEFINE_TYPE(owned_t, .drop = owned_drop_, .copy = owned_copy_, .equal = owned_equal_,
                 .hash = owned_hash_);
FLOW_DEFINE_TYPE(unique_t, .drop = unique_drop_);
#endif
