/* Free memory that threads share: batches of small blocks, and the last few large blocks, such as
 * read buffers, which malloc would give back to the system only to fault them in again. All of it
 * is from malloc. */
#ifndef FLOW_PLATFORM_DEPOT_H
#define FLOW_PLATFORM_DEPOT_H
#include <stdbool.h>
#include <stddef.h>

enum { FLOW_DEPOT_CLASSES = 81 };

/* A small block while it is free. */
typedef struct flow_spare {
    struct flow_spare *next;
    struct flow_spare *next_batch; /* in the depot, of a batch's first block */
} flow_spare_t;

/* Frees `first`, which may be NULL, and those after it. */
void flow_spares_free(flow_spare_t *first);

/* Called once. False if the depot may not be used. */
bool flow_depot_prepare(void);
/* Frees all that it holds. */
void flow_depot_empty(void);

/* A put frees what there is no room for, and a take returns NULL if there is nothing. */
void flow_depot_put(size_t class_index, flow_spare_t *batch);
flow_spare_t *flow_depot_take(size_t class_index);
void flow_depot_put_large(void *block, size_t size);
void *flow_depot_take_large(size_t size);
#endif
