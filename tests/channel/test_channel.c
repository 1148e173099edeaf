/* The rules of channels, and what becomes of items that are not delivered. */
#include "channel/actors.h"

static const size_t capacities[] = {FLOW_RENDEZVOUS, 1, 3, FLOW_BUFFERED, 1000};

SCENARIO_LOOP(chan_1_a_send_waits_once_the_buffer_is_full, 5, (flow_channel_t *channel))
{
    self->channel = channel_of(capacities[self->round]);
    fill(self->channel, 1, (int)capacities[self->round]);
    START(sender, .channel = self->channel, .value = 0);
    SETTLE();
    assert_trace("");
    ck_assert_uint_eq(flow_channel_length(self->channel), capacities[self->round]);
    FLOW_CALL(receiver, .channel = self->channel, .name = "a");
    SETTLE();
    assert_trace(self->round == 0 ? "a=0 sent0" : "a=1 sent0");
}
FLOW_END

TEST_LOOP(chan_1_a_huge_buffer_grows_as_it_fills_and_keeps_order, 3)
{
    const size_t huge[] = {FLOW_UNLIMITED, SIZE_MAX / 8 + 2, (size_t)1 << 30};
    flow_channel_t *channel = flow_channel_new(FLOW_TYPE(long), huge[_i], NULL);
    ck_assert_uint_eq(FLOW_BUFFERED, 64);
    ck_assert_uint_eq(flow_channel_capacity(channel), huge[_i]);
    long expected = 0, item;
    for (long i = 0; i < 30000; i++) {
        ck_assert_ok(flow_try_send(channel, FLOW_SLOT(&i)));
        if (i % 3 == 0) { /* so that it grows while wrapped round */
            ck_assert_ok(flow_try_receive(channel, FLOW_SLOT(&item)));
            ck_assert_int_eq(item, expected++);
        }
    }
    while (flow_try_receive(channel, FLOW_SLOT(&item)) == FLOW_OK)
        ck_assert_int_eq(item, expected++);
    ck_assert_int_eq(expected, 30000);
    flow_channel_unref(channel);
}

SCENARIO_LOOP(chan_2_undel_5_undel_6_a_drop_policy_drops_at_once, 2,
              (flow_channel_t *channel, owned_t item, flow_selected_t selected))
{
    self->channel = dropping_channel_of(2, self->round ? FLOW_DROP_LATEST : FLOW_DROP_OLDEST);
    fill(self->channel, 1, 3);
    ck_assert_int_eq(items_alive(), 2);
    START(sender, .channel = self->channel, .value = 4);
    assert_trace("sent4");
    ck_assert_int_eq(items_alive(), 2);
    self->item = owned_new(5);
    FLOW_SELECT(&self->selected, flow_case_send(self->channel, FLOW_SLOT(&self->item)));
    ck_assert_ok(self->selected.status);
    ck_assert_uint_eq(self->item.id, 0);
    ck_assert_int_eq(items_alive(), 2);
    drain(self->channel);
    assert_trace(self->round ? "1 2 empty" : "4 5 empty");
}
FLOW_END

TEST(chan_3_a_drop_policy_has_room_for_one_at_least)
{
    flow_channel_t *conflated = dropping_channel_of(FLOW_RENDEZVOUS, FLOW_DROP_OLDEST);
    ck_assert_uint_eq(flow_channel_capacity(conflated), 1);
    fill(conflated, 1, 3);
    drain(conflated);
    assert_trace("3 empty");
    ck_assert_uint_eq(flow_channel_capacity(dropping_channel_of(FLOW_BUFFERED, FLOW_DROP_LATEST)),
                      64);
    ck_assert_ptr_null(flow_channel_new(
        FLOW_TYPE(int), 1, FLOW_OPTIONS(flow_channel_options_t, .overflow = (flow_overflow_t)3)));
    assert_message(FLOW_EMISUSE, "flow_channel_new");
    free_kept();
}

SCENARIO(chan_4_waiters_are_served_in_order_and_cancelled_ones_skipped,
         (flow_channel_t *channel, flow_job_t *job))
{
    self->channel = channel_of(0);
    START(receiver, .channel = self->channel, .name = "a");
    START_JOB(&self->job, receiver, .channel = self->channel, .name = "b");
    START(receiver, .channel = self->channel, .name = "c");
    flow_job_cancel(self->job);
    fill(self->channel, 1, 2);
    SETTLE();
    assert_trace("b:cancelled a=1 c=2");

    START(sender, .channel = self->channel, .value = 1);
    START_JOB(&self->job, sender, .channel = self->channel, .value = 2);
    START(sender, .channel = self->channel, .value = 3);
    flow_job_cancel(self->job);
    drain(self->channel);
    SETTLE();
    assert_trace("1 3 empty 2:cancelled sent1 sent3");
}
FLOW_END

SCENARIO(chan_5_an_item_handed_to_a_receiver_uses_no_slot, (flow_channel_t *channel))
{
    self->channel = dropping_channel_of(1, FLOW_DROP_OLDEST);
    START(receiver, .channel = self->channel, .name = "a");
    FLOW_CALL(sender, .channel = self->channel, .value = 1);
    ck_assert_uint_eq(flow_channel_length(self->channel), 0);
    fill(self->channel, 2, 3);
    SETTLE();
    drain(self->channel);
    assert_trace("sent1 a=1 3 empty");
}
FLOW_END

SCENARIO(chan_6_a_receive_moves_a_waiting_item_into_the_buffer, (flow_channel_t *channel))
{
    self->channel = channel_of(2);
    fill(self->channel, 1, 2);
    START(sender, .channel = self->channel, .value = 3);
    FLOW_CALL(receiver, .channel = self->channel, .name = "a");
    ck_assert_status(offer(self->channel, 4), FLOW_EFULL);
    SETTLE();
    drain(self->channel);
    assert_trace("a=1 sent3 2 3 empty");
}
FLOW_END

SCENARIO(chan_7_undel_7_a_try_needs_a_waiting_peer_and_takes_only_on_success,
         (flow_channel_t *channel))
{
    self->channel = channel_of(0);
    ck_assert_status(offer(self->channel, 1), FLOW_EFULL);
    drain(self->channel);
    START(receiver, .channel = self->channel, .name = "a");
    ck_assert_ok(offer(self->channel, 2));
    START(sender, .channel = self->channel, .value = 3);
    drain(self->channel);
    SETTLE();
    flow_channel_close(self->channel, flow_fail(FLOW_EUSER, "broken"));
    ck_assert_status(offer(self->channel, 4), FLOW_EUSER);
    drain(self->channel);
    assert_trace("empty 3 empty a=2 sent3 broken");
}
FLOW_END

TEST(chan_7_a_close_cause_never_passes_for_not_now)
{
    flow_channel_t *full = channel_of(1), *empty = channel_of(1), *late = channel_of(1);
    owned_t item;
    flow_channel_close(full, FLOW_EFULL);
    flow_channel_close(empty, FLOW_EEMPTY);
    flow_channel_close(late, flow_fail(FLOW_ETIMEOUT, "too slow"));
    ck_assert_status(offer(full, 1), FLOW_EABORTED);
    ck_assert_status(flow_try_receive(empty, FLOW_SLOT(&item)), FLOW_EABORTED);
    ck_assert_status(flow_receive_blocking(late, FLOW_SLOT(&item), FLOW_MS(1)), FLOW_EABORTED);
    assert_message(FLOW_EABORTED, "too slow");
    free_kept();
}

SCENARIO(chan_8_undel_2_a_close_refuses_sends_and_keeps_the_buffer, (flow_channel_t *channel))
{
    self->channel = channel_of(4);
    fill(self->channel, 1, 2);
    ck_assert(flow_channel_close(self->channel, FLOW_OK));
    ck_assert(!flow_channel_close(self->channel, FLOW_EUSER));
    FLOW_CALL(sender, .channel = self->channel, .value = 3);
    ck_assert_int_eq(items_alive(), 2);
    FLOW_CALL(receiver, .channel = self->channel, .name = "a");
    FLOW_CALL(receiver, .channel = self->channel, .name = "b");
    FLOW_CALL(receiver, .channel = self->channel, .name = "c");
    assert_trace("3:closed a=1 b=2 c:closed");
}
FLOW_END

SCENARIO_LOOP(chan_9_senders_that_wait_at_a_close_still_deliver, 2, (flow_channel_t *channel))
{
    self->channel = channel_of((size_t)self->round);
    START(sender, .channel = self->channel, .value = 1);
    START(sender, .channel = self->channel, .value = 2);
    flow_channel_close(self->channel, FLOW_OK);
    SETTLE();
    ck_assert(flow_channel_is_closed_for_send(self->channel));
    ck_assert(!flow_channel_is_closed_for_receive(self->channel));
    drain(self->channel);
    ck_assert(flow_channel_is_closed_for_receive(self->channel));
    SETTLE();
    assert_trace(self->round ? "sent1 1 2 closed sent2" : "1 2 closed sent1 sent2");
}
FLOW_END

FLOW_FN(iterator, (flow_channel_t *channel), (owned_t item, flow_status_t status))
{
    FLOW_CATCHING(&self->status) {
        FLOW_RECEIVE_EACH(self->channel, &self->item) {
            trace("%d", self->item.value);
        }
    }
    trace("loop:%s", word_for(self->status));
}
FLOW_END

SCENARIO(chan_10_a_close_cause_comes_after_the_items, (flow_channel_t *channel))
{
    self->channel = channel_of(4);
    fill(self->channel, 1, 2);
    flow_channel_close(self->channel, flow_fail(FLOW_EUSER, "broken"));
    START(sender, .channel = self->channel, .value = 3);
    START(iterator, .channel = self->channel);
    START(receiver, .channel = self->channel, .name = "a");
    assert_trace("3:broken 1 2 loop:broken a:broken");
}
FLOW_END

TEST_LOOP(chan_10_a_close_cause_that_would_lie_is_changed, 3)
{
    const flow_status_t causes[] = {FLOW_ECLOSED, FLOW_ECANCELLED, 7};
    flow_channel_t *channel = channel_of(0);
    ck_assert(flow_channel_close(channel, causes[_i]));
    ck_assert_status(offer(channel, 1), causes[_i] > 0 ? FLOW_EMISUSE : FLOW_EABORTED);
    free_kept();
}

SCENARIO_LOOP(chan_11_a_close_wakes_every_receiver_in_order, 2, (flow_channel_t *channel))
{
    self->channel = channel_of(1);
    START(receiver, .channel = self->channel, .name = "a");
    START(iterator, .channel = self->channel);
    START(receiver, .channel = self->channel, .name = "b");
    flow_channel_close(self->channel, self->round ? flow_fail(FLOW_EUSER, "broken") : FLOW_OK);
    SETTLE();
    assert_trace(self->round ? "a:broken loop:broken b:broken" : "a:closed loop:ok b:closed");
}
FLOW_END

SCENARIO(chan_12_undel_4_a_cancel_drops_everything_and_cancels_no_job,
         (flow_channel_t *full, flow_channel_t *empty))
{
    self->full = channel_of(2);
    self->empty = channel_of(2);
    fill(self->full, 1, 2);
    START(sender, .channel = self->full, .value = 3);
    START(receiver, .channel = self->empty, .name = "a");
    flow_channel_cancel(self->full);
    flow_channel_cancel(self->empty);
    ck_assert_int_eq(items_alive(), 1);
    ck_assert(flow_channel_is_closed_for_receive(self->full));
    SETTLE();
    FLOW_CALL(sender, .channel = self->full, .value = 4);
    FLOW_CALL(receiver, .channel = self->full, .name = "b");
    assert_trace("3:aborted a:aborted 4:aborted b:aborted");
    ck_assert_int_eq(items_alive(), 0);
}
FLOW_END

SCENARIO(chan_13_a_cancel_after_a_close_keeps_its_status, (flow_channel_t *channel))
{
    self->channel = channel_of(1);
    fill(self->channel, 1, 1);
    START(sender, .channel = self->channel, .value = 2);
    flow_channel_close(self->channel, FLOW_OK);
    flow_channel_cancel(self->channel);
    SETTLE();
    drain(self->channel);
    assert_trace("2:closed closed");
    ck_assert_int_eq(items_alive(), 0);
}
FLOW_END

SCENARIO(chan_14_undel_2_a_send_is_cancelled_only_if_it_delivered_nothing,
         (flow_channel_t *channel, flow_job_t *job))
{
    self->channel = channel_of(0);
    START_JOB(&self->job, sender, .channel = self->channel, .value = 1);
    flow_job_cancel(self->job);
    drain(self->channel);
    SETTLE();
    ck_assert_int_eq(items_alive(), 0);
    START_JOB(&self->job, sender, .channel = self->channel, .value = 2);
    drain(self->channel);
    flow_job_cancel(self->job);
    SETTLE();
    assert_trace("empty 1:cancelled 2 empty sent2");
}
FLOW_END

SCENARIO(undel_1_undel_3_a_receive_that_got_its_item_returns_it_although_cancelled,
         (flow_channel_t *channel, flow_job_t *job))
{
    self->channel = channel_of(0);
    START_JOB(&self->job, receiver, .channel = self->channel, .name = "a");
    fill(self->channel, 1, 1);
    flow_job_cancel(self->job);
    SETTLE();
    START_JOB(&self->job, iterator, .channel = self->channel);
    fill(self->channel, 2, 2);
    flow_job_cancel(self->job);
    SETTLE();
    assert_trace("a=1 2");
}
FLOW_END

SCENARIO(undel_2_a_cancelled_coroutine_neither_sends_nor_receives,
         (flow_channel_t *channel, flow_job_t *job))
{
    self->channel = channel_of(2);
    fill(self->channel, 1, 1);
    LAUNCH_JOB(&self->job, FLOW_BLOCK(sender, .channel = self->channel, .value = 2),
               FLOW_START_ATOMIC, NULL);
    flow_job_cancel(self->job);
    LAUNCH_JOB(&self->job, FLOW_BLOCK(receiver, .channel = self->channel, .name = "a"),
               FLOW_START_ATOMIC, NULL);
    flow_job_cancel(self->job);
    SETTLE();
    drain(self->channel);
    assert_trace("2:cancelled a:cancelled 1 empty");
}
FLOW_END

TEST(undel_7_the_last_reference_drops_what_is_buffered)
{
    flow_channel_t *channel = flow_channel_new(FLOW_TYPE(owned_t), 4, NULL);
    fill(channel, 1, 3);
    flow_channel_close(flow_channel_ref(channel), FLOW_OK);
    flow_channel_unref(channel);
    ck_assert_int_eq(items_alive(), 3);
    flow_channel_unref(channel);
    ck_assert_int_eq(items_alive(), 0);
}

static void trace_close(flow_status_t cause, void *name)
{
    trace("%s:%s", (const char *)name, word_for(cause));
}

TEST(chan_15_a_close_handler_runs_once)
{
    flow_channel_t *a = channel_of(1), *b = channel_of(1), *c = channel_of(1);
    flow_channel_t *d = flow_channel_new(FLOW_TYPE(int), 0, NULL);
    ck_assert_ok(flow_channel_on_close(a, trace_close, (char *)"a"));
    ck_assert_status(flow_channel_on_close(a, trace_close, (char *)"again"), FLOW_EMISUSE);
    fill(a, 1, 1);
    flow_channel_close(a, FLOW_OK);
    assert_trace("a:ok");
    flow_channel_cancel(a);
    ck_assert_status(flow_channel_on_close(a, trace_close, (char *)"again"), FLOW_EMISUSE);

    ck_assert_status(flow_channel_on_close(b, NULL, NULL), FLOW_EMISUSE);
    ck_assert_ok(flow_channel_on_close(b, trace_close, (char *)"b"));
    flow_channel_cancel(b);
    flow_channel_close(c, flow_fail(FLOW_EUSER, "broken"));
    ck_assert_ok(flow_channel_on_close(c, trace_close, (char *)"c"));
    ck_assert_ok(flow_channel_on_close(d, trace_close, (char *)"d"));
    flow_channel_unref(d);
    free_kept();
    assert_trace("b:aborted c:broken d:aborted");
}

SCENARIO(chan_16_it_is_empty_only_if_a_receive_would_wait,
         (flow_channel_t *channel, flow_job_t *job))
{
    self->channel = channel_of(0);
    ck_assert(flow_channel_is_empty(self->channel));
    START_JOB(&self->job, sender, .channel = self->channel, .value = 1);
    ck_assert(!flow_channel_is_empty(self->channel));
    flow_job_cancel(self->job);
    ck_assert(flow_channel_is_empty(self->channel));
    flow_channel_close(self->channel, FLOW_OK);
    ck_assert(!flow_channel_is_empty(self->channel));
    SETTLE();
    assert_trace("1:cancelled");
}
FLOW_END

SCENARIO(chan_17_a_loop_lends_each_item_and_leaves_the_channel_open,
         (flow_channel_t *channel, owned_t item, owned_t kept))
{
    self->channel = channel_of(8);
    fill(self->channel, 1, 5);
    FLOW_RECEIVE_EACH(self->channel, &self->item) {
        SETTLE();
        if (self->item.value == 1)
            continue;
        if (self->item.value == 3)
            break;
        FLOW_MOVE(&self->kept, &self->item);
    }
    ck_assert_int_eq(items_alive(), 3);
    ck_assert_int_eq(value_of(&self->kept), 2);
    drain(self->channel);
    assert_trace("4 5 empty");
}
FLOW_END

SCENARIO(a_closed_channel_in_a_loop_body_is_a_failure_and_not_the_end,
         (flow_channel_t *in, flow_channel_t *out, owned_t item, flow_status_t status))
{
    self->in = channel_of(1);
    self->out = channel_of(1);
    fill(self->in, 1, 1);
    flow_channel_close(self->out, FLOW_OK);
    FLOW_CATCHING(&self->status) {
        FLOW_RECEIVE_EACH(self->in, &self->item) {
            FLOW_SEND(self->out, &self->item);
        }
    }
    ck_assert_status(self->status, FLOW_ECLOSED);
}
FLOW_END

FLOW_FN(spinner, (flow_channel_t *channel), (int item))
{
    for (;;) {
        FLOW_SEND(self->channel, &self->item);
        FLOW_RECEIVE(self->channel, &self->item);
    }
}
FLOW_END

SCENARIO(a_coroutine_that_never_waits_lets_others_run, (flow_job_t *job))
{
    START_JOB(&self->job, spinner,
              .channel = keep_channel(flow_channel_new(FLOW_TYPE(int), 1, NULL)));
    FLOW_AWAIT(flow_yield(co));
    flow_job_cancel(self->job);
    EXPECT(FLOW_EABORTED, flow_job_await(co, self->job, (flow_slot_t){0}));
}
FLOW_END
