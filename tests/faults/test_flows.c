/* Under every fault, what the conformance suite leaves out: sources, terminals and hot flows. */
#include "support/sweep.h"

FLOW_MAP(to_owned, int64_t, owned_t)
{
    *out = owned_new((int)*item);
    return FLOW_OK;
}

FLOW_MAP(doubled, owned_t, owned_t)
{
    *out = owned_new(2 * item->value);
    return FLOW_OK;
}

FLOW_FOLDER(add, owned_t, owned_t)
{
    total->value += item->value;
    return FLOW_OK;
}

FLOW_COMBINER(sum, owned_t, owned_t, owned_t)
{
    *out = owned_new(first->value + second->value);
    return FLOW_OK;
}

/* 1 to `last`. */
static flow_t *items(int last)
{
    return flow_map(flow_range(1, last + 1), &to_owned, NULL);
}

static flow_status_t expect_value(flow_status_t status, owned_t *item, int expected)
{
    if (status == FLOW_OK)
        ck_assert_int_eq(value_of(item), expected);
    return status;
}

static flow_status_t expect_sum(flow_t *flow, int expected)
{
    owned_t total;
    return expect_value(flow_reduce_blocking(flow, &add, NULL, FLOW_SLOT(&total)), &total,
                        expected);
}

TRIAL(terminals, 4)
{
    owned_t out = {0};
    switch (round) {
    case 0:
        return expect_value(flow_first_blocking(items(3), FLOW_SLOT(&out)), &out, 1);
    case 1:
        return expect_value(flow_last_blocking(items(3), FLOW_SLOT(&out)), &out, 3);
    case 2:
        return expect_value(flow_single_blocking(items(1), FLOW_SLOT(&out)), &out, 1);
    default:
        out = owned_new(10);
        return expect_value(
            flow_fold_blocking(items(3), FLOW_SLOT(&out), &add, NULL, FLOW_SLOT(&out)), &out, 16);
    }
}

TRIAL(lists_and_arrays, 3)
{
    flow_list_t list = {0};
    flow_status_t status = flow_to_list_blocking(items(20), &list);
    if (status == FLOW_OK)
        status = expect_sum(round == 0   ? flow_from_list(&list)
                            : round == 1 ? flow_from_array(list.type, list.items, list.count)
                                         : flow_of(list.type, list.items, list.count),
                            210);
    flow_list_clear(&list);
    return status;
}

TRIAL(iterating, 2)
{
    flow_t *flow = round ? flow_on(items(5), flow_dispatcher_default()) : items(5);
    flow_iterator_t *iterator = flow_iterate(flow);
    int taken = 0;
    for (owned_t item; taken < 3 && flow_iterator_next(iterator, FLOW_SLOT(&item));)
        ck_assert_int_eq(value_of(&item), ++taken);
    flow_status_t status = flow_iterator_close(iterator);
    ck_assert(status != FLOW_OK || taken == 3);
    return status;
}

TRIAL(watching, 1)
{
    flow_monitor_t *monitor = flow_monitor_new();
    flow_t *both =
        flow_merge(flow_named(items(2), monitor, "left"), flow_named(items(3), monitor, "right"));
    flow_status_t status = expect_sum(flow_named(both, monitor, "both"), 9);
    flow_snapshot_t *snapshot = flow_monitor_snapshot(monitor);
    if (status == FLOW_OK && (status = MADE(snapshot)) == FLOW_OK)
        ck_assert_uint_eq(flow_snapshot_stage(snapshot, 2)->items, 5);
    flow_snapshot_free(snapshot);
    flow_monitor_unref(monitor);
    return status;
}

FLOW_FN(subscribe, (flow_shared_t *shared), (owned_t total))
{
    FLOW_AWAIT(
        flow_reduce(co, flow_from_shared(self->shared), &add, NULL, FLOW_SLOT(&self->total)));
    ck_assert_int_eq(value_of(&self->total), 6);
}
FLOW_END

TRIAL_FN(a_shared_flow, 2, flow_run_test, (flow_shared_t *shared, int next, owned_t item, flow_list_t cache))
{
    self->shared =
        flow_shared_new(FLOW_TYPE(owned_t), FLOW_OPTIONS(flow_shared_options_t, .name = "named",
                                                         .replay = (size_t)self->round));
    FLOW_DEFER {
        flow_shared_unref(self->shared);
        flow_list_clear(&self->cache);
    }
    FLOW_CHECK(MADE(self->shared));
    for (int i = 0; i < 2; i++)
        FLOW_LAUNCH(FLOW_BLOCK(subscribe, .shared = self->shared),
                    .start = FLOW_START_UNDISPATCHED);
    for (self->next = 1; self->next <= 3; self->next++) {
        self->item = owned_new(self->next);
        FLOW_SHARED_EMIT(self->shared, &self->item);
    }
    FLOW_CHECK(flow_shared_replay_cache(self->shared, &self->cache));
    ck_assert_uint_eq(self->cache.count, (size_t)self->round);
    FLOW_CHECK(flow_shared_close(self->shared, FLOW_OK));
}
FLOW_END

TRIAL_FN(sharing_while_subscribed, 1, flow_run_test, (flow_shared_t *shared, int turn, owned_t item))
{
    self->shared = FLOW_SHARE_IN(items(3), flow_scope_of(co), .start = FLOW_SHARE_WHILE_SUBSCRIBED,
                                 .replay = 3, .stop_timeout = FLOW_MS(2), .resets = true,
                                 .reset_timeout = FLOW_MS(2));
    FLOW_DEFER {
        flow_shared_unref(self->shared);
    }
    FLOW_CHECK(MADE(self->shared));
    for (; self->turn < 2; self->turn++) {
        FLOW_AWAIT(flow_reduce(co, flow_take(flow_from_shared(self->shared), 3), &add, NULL,
                               FLOW_SLOT(&self->item)));
        ck_assert_int_eq(value_of(&self->item), 6);
        SLEEP(10);
    }
}
FLOW_END

TRIAL_FN(awaiting_a_state, 1, flow_run_test, (flow_state_t *state, owned_t item))
{
    FLOW_DEFER {
        flow_state_unref(self->state);
    }
    FLOW_AWAIT(flow_await_state_in(co, items(1), flow_scope_of(co), NULL, &self->state));
    return expect_value(flow_state_get(self->state, FLOW_SLOT(&self->item)), &self->item, 1);
}
FLOW_END

TRIAL_FN(states_and_derived_states, 1, flow_run_test, (flow_state_t *state, flow_state_t *twice, flow_state_t *thrice, owned_t item))
{
    FLOW_DEFER {
        flow_state_unref(self->thrice);
        flow_state_unref(self->twice);
        flow_state_unref(self->state);
        owned_drop(&self->item);
    }
    self->item = owned_new(1);
    FLOW_CHECK(
        MADE(self->state = flow_state_new(FLOW_TYPE(owned_t), FLOW_SLOT(&self->item), NULL)));
    FLOW_CHECK(MADE(self->twice = flow_state_map(self->state, &doubled, NULL)));
    FLOW_CHECK(MADE(self->thrice = flow_state_combine(self->state, self->twice, &sum, NULL)));

    self->item = owned_new(2);
    FLOW_CHECK(flow_state_set(self->state, FLOW_SLOT(&self->item)));
    FLOW_CHECK(
        expect_value(flow_state_get_and_update(self->state, &doubled, NULL, FLOW_SLOT(&self->item)),
                     &self->item, 2));
    self->item = owned_new(5);
    bool matched = false;
    FLOW_CHECK(flow_state_compare_and_set(self->state, FLOW_SLOT(&(owned_t){.value = 4}),
                                          FLOW_SLOT(&self->item), &matched));
    ck_assert(matched);
    FLOW_CHECK(flow_state_close(self->state, FLOW_OK));
    FLOW_AWAIT(flow_last(co, flow_from_state(self->thrice), FLOW_SLOT(&self->item)));
    ck_assert_int_eq(self->item.value, 15);
}
FLOW_END
