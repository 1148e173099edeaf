/* Flows of one type that run at once, each in a child that emits into one buffer. */
#include "flow/several.h"
#include <flow/combine.h>
#include <stdatomic.h>

FLOW_FN(merge, (flow_t *const *flows, size_t count), ())
{
    for (size_t i = 0; i < self->count; i++)
        FLOW_LAUNCH(FLOW_BLOCK(flow_pour, .flow = self->flows[i]));
}
FLOW_END

static flow_t *merged(const char *name, const flow_type_t *type, flow_t *const *flows, size_t count)
{
    flow_t *holder = flow_hold_all(name, type, flows, count, &flows);
    return flow_concurrent(
        flow_operator(name, holder, type, FLOW_BLOCK(merge, .flows = flows, .count = count)));
}

flow_t *flow_merge(flow_t *first, flow_t *second)
{
    return merged(__func__, flow_item_type(first), FLOW_FLOWS(first, second));
}

flow_t *flow_merge_all(const flow_type_t *type, flow_t *const *flows, size_t count)
{
    return merged(__func__, type, flows, count);
}

/* ---- Race ------------------------------------------------------------------------------------ */

typedef struct {
    flow_job_t **jobs;
    size_t count;
    atomic_flag won;
} race_t;

static bool try_to_win(race_t *race, size_t index)
{
    /* Relaxed: it only picks the winner. `jobs` was filled before any of them started. */
    if (atomic_flag_test_and_set_explicit(&race->won, memory_order_relaxed))
        return false;
    for (size_t i = 0; i < race->count; i++)
        if (i != index)
            flow_job_cancel(race->jobs[i]);
    return true;
}

FLOW_FN(contend, (flow_t *flow, race_t *race, size_t index), (flow_span_t span, bool leads))
{
    FLOW_COLLECT_SPANS(flow_ref(self->flow), &self->span) {
        self->leads = self->leads || try_to_win(self->race, self->index);
        if (!self->leads)
            break;
        FLOW_AWAIT(flow_emit_many(co, self->span.first, self->span.count));
    }
}
FLOW_END

FLOW_FN(race, (flow_t *const *flows, size_t count), (race_t race))
{
    self->race = (race_t){.count = self->count, .won = ATOMIC_FLAG_INIT};
    if (!self->count)
        return FLOW_OK;
    FLOW_LOCAL_ARRAY(&self->race.jobs, self->count);
    FLOW_DEFER {
        for (size_t i = 0; i < self->count; i++)
            flow_job_unref(self->race.jobs[i]);
    }
    for (size_t i = 0; i < self->count; i++)
        FLOW_LAUNCH(FLOW_BLOCK(contend, .flow = self->flows[i], .race = &self->race, .index = i),
                    .start = FLOW_START_LAZY, .job = &self->race.jobs[i]);
    for (size_t i = 0; i < self->count; i++)
        flow_job_start(self->race.jobs[i]);
}
FLOW_END

static flow_t *raced(const char *name, const flow_type_t *type, flow_t *const *flows, size_t count)
{
    flow_t *holder = flow_hold_all(name, type, flows, count, &flows);
    return flow_concurrent(
        flow_operator(name, holder, type, FLOW_BLOCK(race, .flows = flows, .count = count)));
}

flow_t *flow_race(flow_t *first, flow_t *second)
{
    return raced(__func__, flow_item_type(first), FLOW_FLOWS(first, second));
}

flow_t *flow_race_all(const flow_type_t *type, flow_t *const *flows, size_t count)
{
    return raced(__func__, type, flows, count);
}
