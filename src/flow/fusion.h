/* The stages between a producer and its collector, laid out for one collection. Nothing here
 * suspends. */
#ifndef FLOW_FLOW_FUSION_H
#define FLOW_FLOW_FUSION_H
#include "flow/recipe.h"

typedef struct {
    flow_status_t (*one)(void *item, void *out, void *arg);
    void *arg;
    void *out;  /* where it writes; NULL if the item itself goes on */
    void *slot; /* the same, or else a slot that it may flush to */
    const flow_t *node;
    flow_stage_t stage;
} flow_fused_t;

/* Items that have come as far as the stage `from`. */
typedef struct {
    char *items;
    size_t count;
    flow_fused_t *from;
} flow_run_t;

typedef struct {
    flow_fused_t *first, *end;
    flow_fused_t *impure;    /* those before it take whole spans */
    flow_fused_t *begun;     /* those from here on */
    flow_fused_t *open;      /* those from here on may still be flushed */
    bool stopped;            /* no more items are wanted */
    const flow_type_t *type; /* of what comes out */
    void *inlet, *outlet;    /* slots for one item before the first stage, and after the last */
    /* For the pure stages: two spans and a byte for each item, allocated on first use. */
    char *spans;
    size_t span_length, span_size, span_align;
} flow_fusion_t;

/* What flow_fusion_init() needs for the stages of a flow. */
typedef struct {
    const flow_t *producer;
    size_t count;
    size_t slot_size, slot_align;
    size_t size; /* of the memory; SIZE_MAX if there cannot be so much */
} flow_layout_t;

flow_layout_t flow_fusion_layout(const flow_t *flow);
/* `memory` is aligned like a pointer. */
void flow_fusion_init(flow_fusion_t *fusion, const flow_t *flow, const flow_layout_t *layout,
                      void *memory);
/* Begins the stages, last first, until one stops or fails. */
flow_status_t flow_fusion_begin(flow_fusion_t *fusion);
/* Ends those that have begun. The failure last received here stays. */
void flow_fusion_end(flow_fusion_t *fusion);

static inline const flow_type_t *flow_run_type(const flow_fusion_t *fusion, const flow_run_t *run)
{
    return run->from == fusion->end ? fusion->type : run->from->stage.in;
}

/* Takes `run`, of at most `span_length` items, through the pure stages. */
flow_status_t flow_fusion_vectorize(flow_fusion_t *fusion, flow_run_t *run);
/* Whether all that is left for `run` is a consumer that can take it in one loop. */
bool flow_fusion_can_consume(const flow_fusion_t *fusion, const flow_run_t *run);
/* Runs that loop, and drops the items. */
flow_status_t flow_fusion_consume(flow_fusion_t *fusion, flow_run_t *run);
/* Once the producer has completed: sets `run` to a stage's next leftover, or leaves it empty. */
flow_status_t flow_fusion_flush(flow_fusion_t *fusion, flow_run_t *run);

/* Deals with an answer other than FLOW_OK and FLOW_SKIP. Returns FLOW_OK if there is an output,
 * FLOW_SKIP, or a failure. */
flow_status_t flow_fusion_judge(flow_fusion_t *fusion, flow_fused_t *stage, flow_status_t answer);
/* The failure that `answer`, which is none of a stage's four, stands for. */
flow_status_t flow_stage_failure(const char *name, const char *callback, flow_status_t answer);

/* Takes the item at `*item` through the stages from `stage` on. Returns FLOW_OK, and then `*item`
 * is what came out, or FLOW_SKIP, or a failure. */
__attribute__((always_inline)) static inline flow_status_t
flow_fusion_pass(flow_fusion_t *fusion, flow_fused_t *stage, void **item)
{
    void *at = *item;
    for (const flow_fused_t *end = fusion->end; stage != end; stage++) {
        flow_status_t status = stage->one(at, stage->out, stage->arg);
        if (status != FLOW_OK) {
            if (FLOW_UNLIKELY(status != FLOW_SKIP))
                status = flow_fusion_judge(fusion, stage, status);
            if (status != FLOW_OK) {
                flow_item_drop(stage->stage.in, at);
                return status;
            }
        }
        if (stage->out) {
            flow_item_drop(stage->stage.in, at);
            at = stage->out;
        }
    }
    *item = at;
    return FLOW_OK;
}
#endif
