/* Flows of one type that run at once, each in a child that emits into one buffer. */
#include "flow/several.h"
#include <flow/combine.h>
#include <stdatomic.h>

/* Runs `fn`, whose argument is a flow_sources_t, as a producer whose children emit. */
static flow_t *together(const char *name, const flow_fn_t *fn, const flow_type_t *type,
                        flow_t *const *flows, size_t count)
{
    flow_sources_t sources = {.count = count};
    flow_t *holder = flow_hold_all(name, type, flows, count, &sources.flows);
    return flow_concurrent(flow_operator(name, holder, type, flow_block_of(fn, &sources)));
}

FLOW_FN(merge, (flow_sources_t sources), ())
{
    for (size_t i = 0; i < self->sources.count; i++)
        FLOW_LAUNCH(FLOW_BLOCK(flow_pour, .flow = self->sources.flows[i]));
}
FLOW_END

flow_t *flow_merge(flow_t *first, flow_t *second)
{
    return together(__func__, &merge_fn_, flow_item_type(first), FLOW_FLOWS(first, second));
}

flow_t *flow_merge_all(const flow_type_t *type, flow_t *const *flows, size_t count)
{
    return together(__func__, &merge_fn_, type, flows, count);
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

FLOW_FN(race, (flow_sources_t sources), (race_t race))
{
    self->race = (race_t){.count = self->sources.count, .won = ATOMIC_FLAG_INIT};
    if (!self->sources.count)
        return FLOW_OK;
    FLOW_LOCAL_ARRAY(&self->race.jobs, self->sources.count);
    FLOW_DEFER {
        for (size_t i = 0; i < self->sources.count; i++)
            flow_job_unref(self->race.jobs[i]);
    }
    for (size_t i = 0; i < self->sources.count; i++)
        FLOW_LAUNCH(
            FLOW_BLOCK(contend, .flow = self->sources.flows[i], .race = &self->race, .index = i),
            .start = FLOW_START_LAZY, .job = &self->race.jobs[i]);
    for (size_t i = 0; i < self->sources.count; i++)
        flow_job_start(self->race.jobs[i]);
}
FLOW_END

flow_t *flow_race(flow_t *first, flow_t *second)
{
    return together(__func__, &race_fn_, flow_item_type(first), FLOW_FLOWS(first, second));
}

flow_t *flow_race_all(const flow_type_t *type, flow_t *const *flows, size_t count)
{
    return together(__func__, &race_fn_, type, flows, count);
}
