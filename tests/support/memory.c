#include "support/memory.h"
#include "support/test.h"
#include <flow/runtime.h>
#include <stdatomic.h>
#include <stdlib.h>

static atomic_long until_failure, bytes;

static void *allocate(size_t size, void *arg)
{
    (void)arg;
    if (until_failure-- == 0)
        return NULL;
    bytes += (long)size;
    return malloc(size);
}

static void release(void *block, size_t size, void *arg)
{
    (void)arg;
    bytes -= (long)size;
    free(block);
}

void memory_fail_after(long count)
{
    ck_assert_ok(flow_shutdown());
    until_failure = count;
    ck_assert_ok(flow_set_allocator(&(flow_allocator_t){
        .size_ = sizeof(flow_allocator_t), .allocate = allocate, .release = release}));
}

bool memory_restore(void)
{
    ck_assert_ok(flow_shutdown());
    ck_assert_int_eq(bytes, 0);
    ck_assert_ok(flow_set_allocator(NULL));
    return until_failure < 0;
}
