/* The cold operators and the terminals. */
#include "kotlin/pipeline.h"

#define NODE ((node_t *)arg)
#define PLAY(...) FLOW_CALL(play, .node = self->node, __VA_ARGS__)
#define SCRIPT(from_index) FLOW_BLOCK(play, .node = node, .from = (from_index))

static flow_status_t failure_of(const node_t *node)
{
    return flow_fail(FLOW_EUSER, "fail%d", node->id);
}

flow_status_t check(const node_t *node, int item)
{
    return node->args[0] && item % node->args[0] == 0 ? failure_of(node) : FLOW_OK;
}

FLOW_DEFINE(play, (const node_t *node, int from, int base, voice_t voice), ())
{
    for (; self->from < self->node->count; self->from++) {
        int step = self->node->args[self->from], item = self->base + step;
        if (step > 0 && self->voice == EMITS)
            FLOW_EMIT(&item);
        else if (step > 0 && self->voice == TRIES_TO_SEND)
            flow_try_send(flow_producer_channel(co), FLOW_SLOT(&item));
        else if (step < 0)
            FLOW_AWAIT(flow_delay(co, FLOW_MS(-step) * (1 + self->base % 3)));
        else if (step == 0 && self->base % 4 == 0)
            return failure_of(self->node);
    }
}
FLOW_END

/* ---- Sources --------------------------------------------------------------------------------- */

FLOW_PURE_MAP(narrow, int64_t, int)
{
    return (int)*item;
}

FLOW_FN(play_twice, (node_t *node), ())
{
    FLOW_LAUNCH(FLOW_BLOCK(play, .node = self->node, .base = 1));
    PLAY(.base = 0);
}
FLOW_END

FLOW_FN(call_back, (node_t *node), ())
{
    flow_status_t status;
    FLOW_TRY(&status, flow_call(co, FLOW_BLOCK(play, .node = self->node, .voice = TRIES_TO_SEND)));
    flow_channel_close(flow_producer_channel(co), status);
}
FLOW_END

FLOW_FN(listen, (node_t *node), ())
{
    FLOW_LAUNCH(FLOW_BLOCK(call_back, .node = self->node));
    FLOW_AWAIT(flow_await_close(co));
}
FLOW_END

flow_t *source(node_t *node)
{
    if (is(node, "flow"))
        return flow_build(FLOW_TYPE(int), SCRIPT(0));
    if (is(node, "of"))
        return flow_from_array(FLOW_TYPE(int), node->args, (size_t)node->count);
    if (is(node, "empty"))
        return flow_empty(FLOW_TYPE(int));
    if (is(node, "range"))
        return flow_map(flow_range(0, node->args[0]), &narrow, NULL);
    if (is(node, "channel_flow"))
        return flow_channel_flow(FLOW_TYPE(int), FLOW_BLOCK(play_twice, .node = node));
    if (is(node, "callback_flow"))
        return flow_callback_flow(FLOW_TYPE(int), FLOW_BLOCK(listen, .node = node));
    return NULL;
}

/* ---- Operators on one flow ------------------------------------------------------------------- */

/* clang-format off */
FLOW_MAP(increment, int, int) { *out = *item + 1; return check(arg, *item); }
FLOW_PURE_MAP(scramble, int, int) { return *item * 3 % 11; }
FLOW_PURE_FILTER(differs, int) { return *item != NODE->args[0]; }
FLOW_FILTER(is_no_multiple, int) { return *item % NODE->args[0] != 0; }
FLOW_CONSUMER(inspect, int) { return check(arg, *item); }
FLOW_MAP(residue, int, int) { *out = *item % NODE->args[0]; return FLOW_OK; }
FLOW_INDEXED_MAP(mix_index, int, int) { *out = mix((int)index, *item); return FLOW_OK; }
FLOW_FOLDER(mix_in, int, int) { *total = mix(*total, *item); return check(arg, *item); }
FLOW_MAP(quiet_for, int, int64_t) { *out = FLOW_MS(NODE->args[0]) * (*item % 3); return FLOW_OK; }
/* clang-format on */

FLOW_FN(play_item, (node_t *node), ())
{
    PLAY(.base = *FLOW_ITEM(int));
}
FLOW_END

FLOW_FN(play_while, (node_t *node), ())
{
    PLAY(.from = 1, .base = *FLOW_ITEM(int));
    FLOW_RETURN_BOOL(*FLOW_ITEM(int) % self->node->args[0] != 0);
}
FLOW_END

FLOW_FN(play_ending, (node_t *node, bool is_handler), ())
{
    flow_status_t ending = flow_upstream_outcome(co);
    log_word(self->node, word_for(ending));
    bool emits = ending == FLOW_OK || self->is_handler;
    PLAY(.base = emits ? 0 : 3, .voice = emits ? EMITS : IS_SILENT);
}
FLOW_END

FLOW_FN(play_attempt, (node_t *node), ())
{
    PLAY(.from = 1, .base = (int)flow_retry_count(co) + 3);
    FLOW_RETURN_BOOL((int)flow_retry_count(co) < self->node->args[0]);
}
FLOW_END

FLOW_FN(through_a_channel, (flow_t *up), ())
{
    flow_channel_t *channel = flow_produce_in(flow_ref(self->up), flow_scope_of(co), NULL);
    flow_t *items = flow_consume_as_flow(channel);
    flow_channel_unref(channel);
    FLOW_EMIT_ALL(items);
}
FLOW_END

static flow_t *sequential(node_t *node, flow_t *up)
{
    const size_t count = (size_t)node->args[0];
    if (is(node, "map"))
        return flow_map(up, &increment, node);
    if (is(node, "pure"))
        return flow_filter(flow_map(up, &scramble, NULL), &differs, node);
    if (is(node, "filter"))
        return flow_filter(up, &is_no_multiple, node);
    if (is(node, "on_each"))
        return flow_on_each(up, &inspect, node);
    if (is(node, "transform"))
        return flow_transform(up, FLOW_TYPE(int), FLOW_BLOCK(play_item, .node = node));
    if (is(node, "transform_while"))
        return flow_transform_while(up, FLOW_TYPE(int), FLOW_BLOCK(play_while, .node = node));
    if (is(node, "take"))
        return flow_take(up, count);
    if (is(node, "take_while"))
        return flow_take_while(up, &is_no_multiple, node);
    if (is(node, "drop"))
        return flow_drop(up, count);
    if (is(node, "drop_while"))
        return flow_drop_while(up, &is_no_multiple, node);
    if (is(node, "distinct"))
        return flow_distinct_until_changed(up);
    if (is(node, "distinct_by"))
        return flow_distinct_until_changed_by(up, &residue, node);
    if (is(node, "with_index"))
        return flow_with_index(up, &mix_index, NULL);
    if (is(node, "scan"))
        return flow_scan(up, FLOW_SLOT(&(int){1}), &mix_in, node);
    if (is(node, "running_reduce"))
        return flow_running_reduce(up, &mix_in, node);
    return NULL;
}

static flow_t *around(node_t *node, flow_t *up)
{
    if (is(node, "on_start"))
        return flow_on_start(up, SCRIPT(0));
    if (is(node, "on_empty"))
        return flow_on_empty(up, SCRIPT(0));
    if (is(node, "on_completion"))
        return flow_on_completion(up, FLOW_BLOCK(play_ending, .node = node));
    if (is(node, "catch"))
        return flow_catch(up, FLOW_BLOCK(play_ending, .node = node, .is_handler = true));
    if (is(node, "retry"))
        return flow_retry(up, (size_t)node->args[0], NULL, NULL);
    if (is(node, "retry_when"))
        return flow_retry_when(up, FLOW_BLOCK(play_attempt, .node = node));
    return NULL;
}

static flow_t *concurrent(node_t *node, flow_t *up)
{
    const int first = node->args[0];
    if (is(node, "buffer"))
        return flow_buffer(up, first < 0 ? FLOW_DEFAULT_CAPACITY : (size_t)first,
                           (flow_overflow_t)node->args[1]);
    if (is(node, "conflate"))
        return flow_conflate(up);
    if (is(node, "flow_on"))
        return flow_on(up, virtual_clock);
    if (is(node, "produce_in"))
        return flow_operator(node->name, up, FLOW_TYPE(int),
                             FLOW_BLOCK(through_a_channel, .up = up));
    if (is(node, "transform_latest"))
        return flow_transform_latest(up, FLOW_TYPE(int), FLOW_BLOCK(play_item, .node = node));
    if (is(node, "debounce"))
        return flow_debounce(up, FLOW_MS(first));
    if (is(node, "debounce_by"))
        return flow_debounce_by(up, &quiet_for, node);
    if (is(node, "sample"))
        return flow_sample(up, FLOW_MS(first));
    if (is(node, "timeout"))
        return flow_timeout(up, FLOW_MS(first));
    return NULL;
}

flow_t *unary(node_t *node, flow_t *up)
{
    flow_t *flow = sequential(node, up);
    flow = flow ? flow : around(node, up);
    return flow ? flow : concurrent(node, up);
}

/* ---- Operators on two ------------------------------------------------------------------------ */

/* clang-format off */
FLOW_COMBINER(mix_pair, int, int, int) { *out = mix(*first, *second); return check(arg, *out); }
FLOW_MAP(mix_outer, int, int) { *out = mix(*(int *)arg, *item); return FLOW_OK; }
FLOW_FLAT_MAP(inner_of, int, int) { return flow_map(flow_ref(NODE->inner), &mix_outer, item); }
/* clang-format on */

FLOW_MAP(mix_three, flow_list_t, int)
{
    const int *items = FLOW_LIST_ITEMS(int, item);
    *out = mix(mix(items[0], items[1]), items[2]);
    return FLOW_OK;
}

flow_t *binary(node_t *node, flow_t *first, flow_t *second)
{
    if (is(node, "concat"))
        return flow_concat(first, second);
    if (is(node, "merge"))
        return flow_merge(first, second);
    if (is(node, "zip"))
        return flow_zip(first, second, &mix_pair, node);
    if (is(node, "combine"))
        return flow_combine(first, second, &mix_pair, node);
    if (is(node, "combine_all"))
        return flow_map(
            flow_combine_all(FLOW_TYPE(int), FLOW_FLOWS(first, second, flow_ref(first))),
            &mix_three, NULL);
    if (strncmp(node->name, "flat_map_", strlen("flat_map_")) != 0)
        return NULL;
    node->inner = second;
    first = flow_own_flow(node->name, first, second);
    if (is(node, "flat_map_merge"))
        return flow_flat_map_merge(first, (size_t)node->args[0], &inner_of, node);
    return is(node, "flat_map_latest") ? flow_flat_map_latest(first, &inner_of, node)
                                       : flow_flat_map_concat(first, &inner_of, node);
}

/* ---- Terminals ------------------------------------------------------------------------------- */

FLOW_CONSUMER(log_checked, int)
{
    flow_status_t status = check(arg, *item);
    if (status == FLOW_OK)
        log_item(arg, *item);
    return status;
}

FLOW_FN(act_on_latest, (node_t *node), ())
{
    log_item(self->node, *FLOW_ITEM(int));
    PLAY(.base = *FLOW_ITEM(int), .voice = IS_SILENT);
    log_word(self->node, "done");
}
FLOW_END

static FLOW_SUSPENDS one_result(flow_co_t *co, node_t *node, flow_t *flow, flow_slot_t out)
{
    if (is(node, "fold"))
        return flow_fold(co, flow, FLOW_SLOT(&(int){1}), &mix_in, node, out);
    if (is(node, "reduce"))
        return flow_reduce(co, flow, &mix_in, node, out);
    if (is(node, "single"))
        return flow_single(co, flow, out);
    return is(node, "first") ? flow_first(co, flow, out) : flow_last(co, flow, out);
}

FLOW_DEFINE(terminal, (node_t *node, flow_t *flow), (int item, size_t count, flow_list_t list))
{
    flow_ref(self->flow);
    if (is(self->node, "collect")) {
        FLOW_COLLECT(self->flow, &self->item) {
            log_item(self->node, self->item);
            PLAY(.from = 1, .base = self->item, .voice = IS_SILENT);
            if ((int)++self->count == self->node->args[0])
                break;
        }
    } else if (is(self->node, "for_each")) {
        FLOW_AWAIT(flow_for_each(co, self->flow, &log_checked, self->node));
    } else if (is(self->node, "collect_latest")) {
        FLOW_COLLECT_LATEST(self->flow, FLOW_BLOCK(act_on_latest, .node = self->node));
    } else if (is(self->node, "count")) {
        FLOW_AWAIT(flow_count(co, self->flow, &self->count));
        log_item(self->node, (int)self->count);
    } else if (is(self->node, "to_list")) {
        FLOW_AWAIT(flow_to_list(co, self->flow, &self->list));
        for (size_t i = 0; i < self->list.count; i++)
            log_item(self->node, FLOW_LIST_ITEMS(int, &self->list)[i]);
        flow_list_clear(&self->list);
    } else {
        FLOW_AWAIT(one_result(co, self->node, self->flow, FLOW_SLOT(&self->item)));
        log_item(self->node, self->item);
    }
}
FLOW_END
