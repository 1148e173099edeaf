/* Every byte outside a live block is poison, so a stray write is found at the end of the run, and a
 * stray read gives a pointer that faults. */
#include "explore/sim.h"
#include <flow/runtime.h>
#include <string.h>

enum { HEAP_BYTES = 4 << 20, GRAIN = 16, POISON = 0xdd };

static SIM_LASTING _Alignas(GRAIN) unsigned char heap[HEAP_BYTES];
static SIM_LASTING bool live[HEAP_BYTES / GRAIN];
static size_t used, blocks;

static size_t grains(size_t size)
{
    return (size + GRAIN - 1) / GRAIN;
}

static void *allocate(size_t size, void *unused)
{
    (void)unused;
    size_t start = used;
    used += (grains(size) + 1) * GRAIN;
    EXPECT(used <= HEAP_BYTES);
    memset(&live[start / GRAIN], true, grains(size));
    blocks++;
    return &heap[start];
}

static void release(void *block, size_t size, void *unused)
{
    (void)unused;
    size_t first = ((uintptr_t)block - (uintptr_t)heap) / GRAIN;
    if (first >= used / GRAIN || !live[first + grains(size) - 1] || live[first + grains(size)])
        sim_fail("a block was freed twice, or with the wrong size");
    if (sim_finds_races)
        sim_access(block, size, SIM_WRITES, __builtin_return_address(0));
    memset(&live[first], false, grains(size));
    memset(block, POISON, size);
    blocks--;
}

void sim_heap_install(void)
{
    memset(heap, POISON, sizeof heap);
    const flow_allocator_t *checked =
        FLOW_OPTIONS(flow_allocator_t, .allocate = allocate, .release = release);
    EXPECT(flow_set_allocator(checked) == FLOW_OK);
}

bool sim_heap_is_freed(const volatile void *at)
{
    uintptr_t offset = (uintptr_t)at - (uintptr_t)heap;
    return offset < HEAP_BYTES && !live[offset / GRAIN];
}

void sim_heap_check(void)
{
    if (blocks)
        sim_fail("a leak: %zu blocks were never freed", blocks);
    if (heap[0] != POISON || memcmp(heap, heap + 1, used) != 0)
        sim_fail("a block was written after its free, or past its end");
}
