#include "platform/depot.h"
#include "platform/spin.h"
#include <pthread.h>
#include <stdlib.h>

enum { MOST_BATCHES = 256, LARGE_BLOCKS = 4 };

typedef struct {
    void *at;
    size_t size;
} large_t;

static struct {
    flow_spin_t lock;
    flow_spare_t *batches[FLOW_DEPOT_CLASSES];
    size_t batch_count;
    large_t large[LARGE_BLOCKS];
    size_t next_large;
} depot;

static void lock(void)
{
    flow_spin_lock(&depot.lock);
}

static void unlock(void)
{
    flow_spin_unlock(&depot.lock);
}

bool flow_depot_prepare(void)
{
    return pthread_atfork(lock, unlock, unlock) == 0;
}

void flow_spares_free(flow_spare_t *first)
{
    for (flow_spare_t *next; first; first = next) {
        next = first->next;
        free(first);
    }
}

void flow_depot_put(size_t class_index, flow_spare_t *batch)
{
    lock();
    bool fits = depot.batch_count < MOST_BATCHES;
    if (fits) {
        batch->next_batch = depot.batches[class_index];
        depot.batches[class_index] = batch;
        depot.batch_count++;
    }
    unlock();
    if (!fits)
        flow_spares_free(batch);
}

flow_spare_t *flow_depot_take(size_t class_index)
{
    lock();
    flow_spare_t *batch = depot.batches[class_index];
    if (batch) {
        depot.batches[class_index] = batch->next_batch;
        depot.batch_count--;
    }
    unlock();
    return batch;
}

/* Takes an empty place, or else the places in turn. */
void flow_depot_put_large(void *block, size_t size)
{
    lock();
    for (size_t i = 0; i < LARGE_BLOCKS && depot.large[depot.next_large].at; i++)
        depot.next_large = (depot.next_large + 1) % LARGE_BLOCKS;
    void *displaced = depot.large[depot.next_large].at;
    depot.large[depot.next_large] = (large_t){block, size};
    depot.next_large = (depot.next_large + 1) % LARGE_BLOCKS;
    unlock();
    free(displaced);
}

void *flow_depot_take_large(size_t size)
{
    void *block = NULL;
    lock();
    for (large_t *kept = depot.large; !block && kept < depot.large + LARGE_BLOCKS; kept++)
        if (kept->size == size) {
            block = kept->at;
            *kept = (large_t){0};
        }
    unlock();
    return block;
}

void flow_depot_empty(void)
{
    lock();
    for (large_t *kept = depot.large; kept < depot.large + LARGE_BLOCKS; kept++) {
        free(kept->at);
        *kept = (large_t){0};
    }
    unlock();
    for (size_t index = 0; index < FLOW_DEPOT_CLASSES; index++)
        for (flow_spare_t *batch; (batch = flow_depot_take(index));)
            flow_spares_free(batch);
}
