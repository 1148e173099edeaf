#include "bench.h"

FLOW_PURE_MAP(pure_scale, int64_t, int64_t)
{
    return *item * 3 + 1;
}

FLOW_PURE_FILTER(pure_keep, int64_t)
{
    return ((*item ^ (*item >> 7)) & 3) != 0;
}

FLOW_PURE_MAP(pure_scramble, int64_t, int64_t)
{
    return *item ^ (*item >> 3);
}

FLOW_MAP(scale, int64_t, int64_t)
{
    *out = *item * 3 + 1;
    return FLOW_OK;
}

FLOW_FILTER(keep, int64_t)
{
    return ((*item ^ (*item >> 7)) & 3) != 0;
}

FLOW_MAP(scramble, int64_t, int64_t)
{
    *out = *item ^ (*item >> 3);
    return FLOW_OK;
}

FLOW_CONSUMER(add, int64_t)
{
    *(int64_t *)arg += *item;
    return FLOW_OK;
}

flow_status_t chain_pure(int64_t n, int64_t *checksum)
{
    flow_t *flow = flow_map(flow_range(0, n), &pure_scale, NULL);
    flow = flow_map(flow_filter(flow, &pure_keep, NULL), &pure_scramble, NULL);
    return flow_for_each_blocking(flow, &add, checksum);
}

static flow_t *plain_stages(flow_t *source)
{
    return flow_map(flow_filter(flow_map(source, &scale, NULL), &keep, NULL), &scramble, NULL);
}

flow_status_t chain_plain(int64_t n, int64_t *checksum)
{
    return flow_for_each_blocking(plain_stages(flow_range(0, n)), &add, checksum);
}

FLOW_FN(emit_range, (int64_t n), (int64_t i))
{
    for (; self->i < self->n; self->i++)
        FLOW_EMIT(&self->i);
}
FLOW_END

FLOW_FN(collect_sum, (flow_t *flow, int64_t *sum), (int64_t item))
{
    FLOW_COLLECT(self->flow, &self->item) {
        *self->sum += self->item;
    }
}
FLOW_END

flow_status_t chain_collect(int64_t n, int64_t *checksum)
{
    flow_t *flow = plain_stages(flow_build(FLOW_TYPE(int64_t), FLOW_BLOCK(emit_range, .n = n)));
    return flow_run_blocking(FLOW_BLOCK(collect_sum, .flow = flow, .sum = checksum));
}

FLOW_FLAT_MAP(hundred, int64_t, int64_t)
{
    return flow_range(0, 100);
}

flow_status_t flatmap(int64_t n, int64_t *checksum)
{
    flow_t *flow = flow_flat_map_concat(flow_range(0, n / 100), &hundred, NULL);
    return flow_for_each_blocking(flow, &add, checksum);
}

/* The upstream runs on the pool, and the sum on this thread. */
static flow_status_t cross(int64_t n, const flow_mapper_t *mapper, int64_t *checksum)
{
    flow_t *flow = flow_on(flow_map(flow_range(0, n), mapper, NULL), bench_pool());
    return flow_for_each_blocking(flow, &add, checksum);
}

flow_status_t boundary_pure(int64_t n, int64_t *checksum)
{
    return cross(n, &pure_scale, checksum);
}

flow_status_t boundary_plain(int64_t n, int64_t *checksum)
{
    return cross(n, &scale, checksum);
}

/* Takes a microsecond by the clock, whatever the processor. */
FLOW_MAP(slow_scale, int64_t, int64_t)
{
    for (double end = bench_clock(CLOCK_MONOTONIC) + 1000; bench_clock(CLOCK_MONOTONIC) < end;)
        continue;
    *out = *item * 3 + 1;
    return FLOW_OK;
}

flow_status_t map_in_parallel(int64_t n, int64_t *checksum)
{
    flow_t *flow = flow_parallel_map(flow_range(0, n), 2, &slow_scale, NULL);
    return flow_for_each_blocking(flow, &add, checksum);
}

flow_status_t map_in_turn(int64_t n, int64_t *checksum)
{
    return flow_for_each_blocking(flow_map(flow_range(0, n), &slow_scale, NULL), &add, checksum);
}
