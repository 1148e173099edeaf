/* The atomics are relaxed, so that they hide no race from ThreadSanitizer. */
#include "support/faults.h"
#include <errno.h>
#include <flow/runtime.h>
#include <poll.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PEEK(atomic) atomic_load_explicit(atomic, memory_order_relaxed)
#define POKE(atomic, value) atomic_store_explicit(atomic, value, memory_order_relaxed)
#define ADD(atomic, amount) atomic_fetch_add_explicit(atomic, amount, memory_order_relaxed)

const fault_t faults[] = {
    {"memory", FAULT_MEMORY, false},
    {"memory-lasting", FAULT_MEMORY, true},
    {"thread", FAULT_THREAD, false},
    {"thread-lasting", FAULT_THREAD, true},
    {"descriptor", FAULT_DESCRIPTOR, false},
    {"descriptor-lasting", FAULT_DESCRIPTOR, true},
    {"call", FAULT_CALL, false},
    {"interrupt", FAULT_INTERRUPT, false},
    {"short", FAULT_SHORT, false},
    {0},
};

void (*fault_on_strike)(void);
_Thread_local bool faults_paused;

static const fault_t *_Atomic armed;
static atomic_long chances[FAULT_KINDS], chances_spared, bytes_held, wrong_sizes;
static atomic_int injected;
static int descriptors_before;

bool fault_strikes(fault_kind_t kind, int error)
{
    if (faults_paused)
        return false;
    const fault_t *fault = PEEK(&armed);
    long past = ADD(&chances[kind], 1) - PEEK(&chances_spared);
    if (!fault || fault->kind != kind || past < 0 || (past > 0 && !fault->lasting))
        return false;
    POKE(&injected, error);
    if (past == 0 && fault_on_strike)
        fault_on_strike();
    errno = error;
    return true;
}

long fault_chances(fault_kind_t kind)
{
    return PEEK(&chances[kind]);
}

long fault_bytes_held(void)
{
    return PEEK(&bytes_held);
}

int fault_error(void)
{
    return PEEK(&injected);
}

/* A block's size is kept after its end, and a release with another size finds something else
 * there. Not malloc(), which the examples wrap. */
static void *allocate(size_t size, void *unused)
{
    (void)unused;
    void *block;
    if (fault_strikes(FAULT_MEMORY, ENOMEM) ||
        posix_memalign(&block, _Alignof(max_align_t), size + sizeof size) != 0)
        return NULL;
    memcpy((char *)block + size, &size, sizeof size);
    ADD(&bytes_held, (long)size);
    return block;
}

static void release(void *block, size_t size, void *unused)
{
    (void)unused;
    if (memcmp((char *)block + size, &size, sizeof size) != 0)
        ADD(&wrong_sizes, 1);
    ADD(&bytes_held, -(long)size);
    free(block);
}

int open_descriptors(void)
{
    enum { LOOKED_AT = 64 };
    struct pollfd all[LOOKED_AT];
    int count = 0;
    for (int fd = 0; fd < LOOKED_AT; fd++)
        all[fd] = (struct pollfd){.fd = fd};
    WITHOUT_FAULTS {
        poll(all, LOOKED_AT, 0);
    }
    for (int fd = 0; fd < LOOKED_AT; fd++)
        count += !(all[fd].revents & POLLNVAL);
    return count;
}

void fault_arm(const fault_t *fault, long spared)
{
    const flow_allocator_t *allocator =
        FLOW_OPTIONS(flow_allocator_t, .allocate = allocate, .release = release);
    flow_status_t status = flow_shutdown();
    if (status != FLOW_OK || (status = flow_set_allocator(allocator)) != FLOW_OK) {
        fprintf(stderr, "fault_arm: %s\n", flow_error_message(status));
        abort();
    }
    descriptors_before = open_descriptors();
    for (int kind = 0; kind < FAULT_KINDS; kind++)
        POKE(&chances[kind], 0);
    POKE(&injected, 0);
    POKE(&chances_spared, spared);
    POKE(&armed, fault);
}

const char *fault_disarm(void)
{
    POKE(&armed, NULL);
    if (flow_shutdown() != FLOW_OK)
        return "a thread is left";
    if (PEEK(&wrong_sizes))
        return "a block was overrun, or released with another size than its own";
    if (fault_bytes_held())
        return "memory is left";
    if (open_descriptors() > descriptors_before)
        return "a descriptor is left";
    return flow_set_allocator(NULL) == FLOW_OK ? NULL : "the library is still in use";
}
