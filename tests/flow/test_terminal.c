/* Terminals, in coroutines, on plain threads and in children. */
#include "flow/story.h"

static int three = 3;

#define assert_picks(call, value)                 \
    do {                                          \
        ck_assert_ok(call);                       \
        ck_assert_int_eq(value_of(&item), value); \
    } while (0)

TEST(term_1_an_empty_flow_has_no_item_to_give)
{
    owned_t item = {.value = 7};
    ck_assert_status(flow_first_blocking(story(""), FLOW_SLOT(&item)), FLOW_EEMPTY);
    assert_message(FLOW_EEMPTY, "flow_first_blocking: the flow has no items");
    ck_assert_status(flow_last_blocking(story(""), FLOW_SLOT(&item)), FLOW_EEMPTY);
    ck_assert_status(flow_single_blocking(story(""), FLOW_SLOT(&item)), FLOW_EEMPTY);
    ck_assert_status(flow_reduce_blocking(story(""), &story_sum, NULL, FLOW_SLOT(&item)),
                     FLOW_EEMPTY);
    ck_assert_int_eq(item.value, 7);
}

TEST(term_1_an_empty_flow_has_a_total_a_count_answers_and_a_list)
{
    owned_t item = owned_new(5);
    assert_picks(
        flow_fold_blocking(story(""), FLOW_SLOT(&item), &story_sum, NULL, FLOW_SLOT(&item)), 5);
    size_t count = 7;
    ck_assert_ok(flow_count_blocking(story(""), &count));
    ck_assert_uint_eq(count, 0);
    bool any = true, all = false, none = false;
    ck_assert_ok(flow_any_blocking(story(""), &story_below, &three, &any));
    ck_assert_ok(flow_all_blocking(story(""), &story_below, &three, &all));
    ck_assert_ok(flow_none_blocking(story(""), &story_below, &three, &none));
    ck_assert(!any && all && none);
    flow_list_t list = {.count = 7};
    ck_assert_ok(flow_to_list_blocking(story(""), &list));
    ck_assert(list.count == 0 && flow_type_same(list.type, FLOW_TYPE(owned_t)));
}

SCENARIO(term_2_the_deciding_item_stops_the_upstream, (owned_t item, bool answer))
{
    FLOW_AWAIT(flow_first(co, story("[ ~10 1 +more"), FLOW_SLOT(&self->item)));
    ck_assert_int_eq(value_of(&self->item), 1);
    assert_trace("end:cancelled");
    FLOW_AWAIT(flow_any(co, story("[ 4 2 1"), &story_below, &three, &self->answer));
    ck_assert(self->answer);
    assert_trace("4? 2? end:cancelled");
    FLOW_AWAIT(flow_all(co, story("[ 2 4 1"), &story_below, &three, &self->answer));
    ck_assert(!self->answer);
    assert_trace("2? 4? end:cancelled");
    self->answer = true;
    FLOW_AWAIT(flow_none(co, story("[ 4 2 1"), &story_below, &three, &self->answer));
    ck_assert(!self->answer);
    assert_trace("4? 2? end:cancelled");
    EXPECT(FLOW_EUSER, flow_first(co, story("] 1"), FLOW_SLOT(&self->item)));
    assert_message(FLOW_EUSER, "cleanup");
    assert_now(15);
}
FLOW_END

SCENARIO(term_3_a_second_item_fails_single_at_once, (unique_t item))
{
    FLOW_AWAIT(flow_single(co, unique_story("1 ~10"), FLOW_SLOT(&self->item)));
    ck_assert_int_eq(self->item.value, 1);
    unique_drop(&self->item);
    EXPECT(FLOW_EMISUSE, flow_single(co, unique_story("1 2 ~10"), FLOW_SLOT(&self->item)));
    assert_message(FLOW_EMISUSE, "flow_single: the flow has more than one item");
    assert_now(10);
}
FLOW_END

SCENARIO(term_4_a_list_keeps_the_order_and_comes_only_on_success, (flow_list_t list))
{
    EXPECT(FLOW_EUSER, flow_to_list(co, unique_story("1 2 !boom"), &self->list));
    ck_assert_ptr_null(self->list.type);
    FLOW_AWAIT(flow_to_list(co, unique_story("3 ~10 1 2"), &self->list));
    for (size_t index = 0; index < self->list.count; index++)
        trace("%d", FLOW_LIST_ITEMS(unique_t, &self->list)[index].value);
    flow_list_clear(&self->list);
    assert_trace("3 1 2");
}
FLOW_END

SCENARIO(terminals_that_need_every_item_wait_for_the_end, (owned_t item, size_t count))
{
    FLOW_AWAIT(flow_last(co, story("1 ~10 2 ~10"), FLOW_SLOT(&self->item)));
    FLOW_AWAIT(flow_fold(co, story("3 ~10 4"), FLOW_SLOT(&self->item), &story_sum, NULL,
                         FLOW_SLOT(&self->item)));
    ck_assert_int_eq(value_of(&self->item), 9);
    FLOW_AWAIT(flow_reduce(co, story("99 ~10 0 2"), &story_sum, NULL, FLOW_SLOT(&self->item)));
    ck_assert_int_eq(value_of(&self->item), 101);
    FLOW_AWAIT(flow_count(co, unique_story("1 ~10 2"), &self->count));
    ck_assert_uint_eq(self->count, 2);
    assert_now(50);
}
FLOW_END

/* One item at a time in round 0, and a span in round 1. */
static flow_t *delivered(int round, const char *words)
{
    flow_list_t list;
    if (round == 0)
        return story(words);
    ck_assert_ok(flow_to_list_blocking(story(words), &list));
    return flow_from_list(&list);
}

TEST_LOOP(a_folder_may_skip_stop_and_fail_in_a_terminal, 2)
{
    owned_t item;
    assert_picks(
        flow_reduce_blocking(delivered(_i, "1 0 2 97 5"), &story_sum, NULL, FLOW_SLOT(&item)), 100);
    assert_picks(
        flow_reduce_blocking(delivered(_i, "1 2 98 5"), &story_sum, NULL, FLOW_SLOT(&item)), 3);
    ck_assert_status(
        flow_reduce_blocking(delivered(_i, "1 99"), &story_sum, NULL, FLOW_SLOT(&item)),
        FLOW_EUSER);
    assert_message(FLOW_EUSER, "folder");
}

FLOW_FOLDER(add, int64_t, int64_t)
{
    *total += *item;
    return FLOW_OK;
}

TEST(long_spans_are_folded_counted_and_listed)
{
    int64_t total = 0;
    ck_assert_ok(flow_fold_blocking(flow_range(1, 10001), FLOW_SLOT(&(const int64_t){5}), &add,
                                    NULL, FLOW_SLOT(&total)));
    ck_assert_int_eq(total, 50005005);
    flow_list_t list;
    ck_assert_ok(flow_to_list_blocking(flow_range(1, 10001), &list));
    flow_t *flow = flow_from_list(&list);
    ck_assert_ok(flow_reduce_blocking(flow_ref(flow), &add, NULL, FLOW_SLOT(&total)));
    ck_assert_int_eq(total, 50005000);
    size_t count = 0;
    ck_assert_ok(flow_count_blocking(flow, &count));
    ck_assert_uint_eq(count, 10000);
}

SCENARIO(a_terminal_that_is_cancelled_drops_what_it_has, (owned_t item, flow_status_t status))
{
    FLOW_CATCHING(&self->status) {
        FLOW_WITH_TIMEOUT(FLOW_MS(5)) {
            FLOW_AWAIT(flow_last(co, story("1 ~10"), FLOW_SLOT(&self->item)));
        }
    }
    ck_assert_status(self->status, FLOW_ETIMEOUT);
    ck_assert_int_eq(items_alive(), 0);
}
FLOW_END

SCENARIO(misuse_of_a_terminal_runs_nothing, (owned_t item, double real, bool answer))
{
    EXPECT(FLOW_EMISUSE, flow_count(co, story("+ran"), &(size_t){0}));
    assert_message(FLOW_EMISUSE, "flow_count");
    EXPECT(FLOW_EMISUSE, flow_to_list(co, story("+ran"), NULL));
    EXPECT(FLOW_ETYPE, flow_first(co, story("+ran"), FLOW_SLOT(&self->real)));
    assert_message(FLOW_ETYPE, "flow_first");
    EXPECT(FLOW_EMISUSE, flow_last(co, NULL, FLOW_SLOT(&self->item)));
    assert_message(FLOW_EMISUSE, "flow_last");
    EXPECT(FLOW_EMISUSE, flow_any(co, story("+ran"), NULL, NULL, &self->answer));
    EXPECT(FLOW_ETYPE, flow_all(co, unique_story("+ran"), &story_below, &three, &self->answer));
    EXPECT(FLOW_EMISUSE, flow_reduce(co, story("+ran"), NULL, NULL, FLOW_SLOT(&self->item)));
    self->item = owned_new(1);
    EXPECT(FLOW_ETYPE, flow_fold(co, story("+ran"), FLOW_SLOT(&self->item), &story_sum, NULL,
                                 FLOW_SLOT(&self->real)));
    EXPECT(FLOW_EMISUSE, flow_first(co, flow_chunked(story("+ran"), 0), FLOW_SLOT(&self->real)));
    assert_message(FLOW_EMISUSE, "flow_chunked");
    assert_trace("");
}
FLOW_END

/* ---- In a child ------------------------------------------------------------------------------ */

SCENARIO(term_6_launch_in_collects_later_in_a_child, (flow_job_t *job))
{
    FLOW_SCOPE {
        FLOW_CHECK(flow_launch_in(story("+ran 1 ~10"), flow_scope_of(co), NULL));
        assert_trace("");
    }
    assert_trace("ran");
    assert_now(10);
    FLOW_CHECK(flow_launch_in(story("+ran"), flow_scope_of(co),
                              FLOW_OPTIONS(flow_launch_options_t, .job = &self->job)));
    keep_job(self->job);
    FLOW_AWAIT(flow_job_cancel_and_join(co, self->job));
    assert_trace("");
}
FLOW_END

SCENARIO(a_flow_that_fails_in_a_child_fails_the_scope, (flow_status_t status))
{
    FLOW_CATCHING(&self->status) {
        FLOW_CHECK(flow_launch_in(story("!boom"), flow_scope_of(co), NULL));
    }
    assert_message(self->status, "boom");
}
FLOW_END

#define PRODUCE_IN(flow) keep_channel(flow_produce_in(flow, flow_scope_of(co), NULL))

SCENARIO(buf_15_produce_in_runs_ahead_without_a_receiver, (flow_channel_t *channel, owned_t item))
{
    self->channel = PRODUCE_IN(story("[ 1 2"));
    assert_trace("");
    SETTLE();
    assert_trace("end:ok");
    ck_assert_uint_eq(flow_channel_capacity(self->channel), 64);
    FLOW_CONSUME_EACH(self->channel, &self->item) {
        trace("%d", self->item.value);
    }
    assert_trace("1 2");
}
FLOW_END

SCENARIO(buf_15_a_buffer_at_the_end_is_the_channel, (flow_channel_t *channel, owned_t item))
{
    self->channel = PRODUCE_IN(flow_buffer(story("1 2 +sent 3 +more"), 2, FLOW_OVERFLOW_SUSPEND));
    SETTLE();
    assert_trace("sent");
    ck_assert_uint_eq(flow_channel_capacity(self->channel), 2);
    flow_channel_cancel(self->channel);
    self->channel = PRODUCE_IN(flow_buffer(story("1 2 3"), 1, FLOW_DROP_OLDEST));
    SETTLE();
    FLOW_RECEIVE(self->channel, &self->item);
    ck_assert_int_eq(value_of(&self->item), 3);
}
FLOW_END

SCENARIO(buf_15_a_failure_closes_the_channel_and_a_cancel_stops_the_flow, (flow_channel_t *channel, owned_t item))
{
    FLOW_SUPERVISOR {
        self->channel = PRODUCE_IN(story("!boom"));
        EXPECT(FLOW_EUSER, flow_receive(co, self->channel, FLOW_SLOT(&self->item)));
        assert_message(FLOW_EUSER, "boom");
    }
    self->channel = PRODUCE_IN(story("[ 1 ~10"));
    SETTLE();
    flow_channel_cancel(self->channel);
    SETTLE();
    assert_trace("end:cancelled");
}
FLOW_END

SCENARIO(a_flow_that_could_not_be_built_starts_no_child, (owned_t item))
{
    ck_assert_status(flow_launch_in(flow_chunked(story(""), 0), flow_scope_of(co), NULL),
                     FLOW_EMISUSE);
    assert_message(FLOW_EMISUSE, "flow_chunked");
    ck_assert_ptr_null(flow_produce_in(flow_chunked(story(""), 0), flow_scope_of(co), NULL));
    assert_message(FLOW_EMISUSE, "flow_chunked");
}
FLOW_END

/* ---- The iterator ---------------------------------------------------------------------------- */

static void pull(flow_iterator_t *iterator, int times)
{
    for (unique_t item; times--;)
        if (flow_iterator_next(iterator, FLOW_SLOT(&item))) {
            trace("%d", item.value);
            unique_drop(&item);
        } else {
            trace("none");
        }
}

TEST(an_iterator_runs_only_as_far_as_it_is_asked)
{
    flow_iterator_t *iterator = flow_iterate(unique_story("[ +a 1 +b ~1 2 +c"));
    assert_trace("");
    pull(iterator, 4);
    assert_trace("a 1 b 2 c end:ok none none");
    ck_assert_ok(flow_iterator_close(iterator));
}

TEST(closing_an_iterator_cancels_the_flow_and_reports_its_failure)
{
    ck_assert_ok(flow_iterator_close(flow_iterate(unique_story("+ran"))));
    const char *stories[] = {"[ 1 2 +more", "] 1 2 3", "1 !boom"};
    for (size_t index = 0; index < 3; index++) {
        flow_iterator_t *iterator = flow_iterate(unique_story(stories[index]));
        pull(iterator, 2);
        trace("%s", word_for(flow_iterator_close(iterator)));
    }
    assert_trace("1 2 end:cancelled ok 1 2 cleanup 1 none boom");
}

TEST(iterators_interleave_and_cross_threads)
{
    flow_iterator_t *near = flow_iterate(flow_range(0, 5000));
    flow_iterator_t *far =
        flow_iterate(flow_on(flow_range(0, INT64_MAX), flow_dispatcher_default()));
    int64_t count = 0;
    for (int64_t one, other; flow_iterator_next(near, FLOW_SLOT(&one)); count++)
        if (!flow_iterator_next(far, FLOW_SLOT(&other)) || one != count || other != count)
            break;
    ck_assert_int_eq(count, 5000);
    ck_assert_ok(flow_iterator_close(near));
    ck_assert_ok(flow_iterator_close(far));
}

TEST(misuse_of_an_iterator_is_reported_when_it_is_closed)
{
    flow_iterator_t *iterator = flow_iterate(unique_story("[ 1 2"));
    pull(iterator, 1);
    ck_assert(!flow_iterator_next(iterator, FLOW_SLOT(&(double){0})));
    pull(iterator, 1);
    ck_assert_status(flow_iterator_close(iterator), FLOW_ETYPE);
    assert_trace("1 none end:cancelled");
    iterator = flow_iterate(flow_chunked(story(""), 0));
    pull(iterator, 1);
    ck_assert_status(flow_iterator_close(iterator), FLOW_EMISUSE);
    assert_message(FLOW_EMISUSE, "flow_chunked");
    pull(NULL, 1);
    ck_assert_status(flow_iterator_close(NULL), -ENOMEM);
}

TEST(a_plain_thread_drains_a_flow)
{
    ck_assert_ok(flow_drain_blocking(unique_story("1 +ran")));
    assert_trace("ran");
    ck_assert_status(flow_drain_blocking(NULL), FLOW_EMISUSE);
}

SCENARIO(an_iterator_does_not_stall_a_coroutine, ())
{
    flow_iterator_t *iterator = flow_iterate(unique_story("+ran"));
    pull(iterator, 1);
    ck_assert_status(flow_iterator_close(iterator), FLOW_EMISUSE);
    assert_message(FLOW_EMISUSE, "use FLOW_COLLECT");
    assert_trace("none");
}
FLOW_END
