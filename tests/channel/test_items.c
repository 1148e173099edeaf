/* Items in channels: many at once, const, over-aligned, wrong, and with drops that call back. */
#include "channel/actors.h"

FLOW_FN(bulk_sender, (flow_channel_t *channel, int from, size_t count),
        (owned_t items[8], flow_status_t status))
{
    for (size_t i = 0; i < self->count; i++)
        self->items[i] = owned_new(self->from + (int)i);
    FLOW_TRY(&self->status,
             flow_send_many(co, self->channel, FLOW_SLOT(&self->items[0]), self->count));
    for (size_t i = 0; i < self->count; i++)
        ck_assert_uint_eq(self->items[i].id, 0);
    trace("from%d:%s", self->from, word_for(self->status));
}
FLOW_END

FLOW_FN(bulk_receiver, (flow_channel_t *channel, size_t limit), (owned_t items[8], size_t count))
{
    FLOW_RECEIVE_MANY(self->channel, self->items, self->limit, &self->count);
    for (size_t i = 0; i < self->count; i++)
        trace("%d", value_of(&self->items[i]));
    trace("/");
}
FLOW_END

SCENARIO_LOOP(many_items_keep_their_order_at_any_capacity, 9, (flow_channel_t *channel))
{
    self->channel = channel_of((size_t)self->round);
    START(receiver, .channel = self->channel, .name = "a");
    FLOW_LAUNCH(FLOW_BLOCK(bulk_sender, .channel = self->channel, .from = 1, .count = 8));
    SETTLE();
    assert_trace(self->round >= 7 ? "from1:ok a=1" : "a=1");
    FLOW_CALL(bulk_receiver, .channel = self->channel, .limit = 3);
    FLOW_CALL(receiver, .channel = self->channel, .name = "b");
    FLOW_CALL(bulk_receiver, .channel = self->channel, .limit = 8);
    SETTLE();
    assert_trace(self->round >= 7 ? "2 3 4 / b=5 6 7 8 /" : "2 3 4 / b=5 6 7 8 / from1:ok");
}
FLOW_END

SCENARIO(a_receive_of_many_waits_for_one_and_takes_what_else_is_ready, (flow_channel_t *channel))
{
    self->channel = channel_of(8);
    START(bulk_receiver, .channel = self->channel, .limit = 3);
    fill(self->channel, 1, 4);
    SETTLE();
    FLOW_CALL(bulk_receiver, .channel = self->channel, .limit = 3);
    START(bulk_receiver, .channel = self->channel, .limit = 3);
    fill(self->channel, 5, 5);
    flow_channel_close(self->channel, FLOW_OK);
    SETTLE();
    assert_trace("1 2 3 / 4 / 5 /");
    EXPECT(FLOW_ECLOSED,
           flow_call(co, FLOW_BLOCK(bulk_receiver, .channel = self->channel, .limit = 3)));
}
FLOW_END

SCENARIO(a_send_of_many_that_fails_drops_the_rest, (flow_channel_t *channel, flow_job_t *job))
{
    self->channel = channel_of(2);
    START_JOB(&self->job, bulk_sender, .channel = self->channel, .from = 1, .count = 6);
    FLOW_CALL(receiver, .channel = self->channel, .name = "a");
    flow_job_cancel(self->job);
    SETTLE();
    drain(self->channel);
    START(bulk_sender, .channel = self->channel, .from = 1, .count = 6);
    flow_channel_cancel(self->channel);
    SETTLE();
    assert_trace("a=1 2 3 empty from1:aborted");
    ck_assert_int_eq(items_alive(), 0);
}
FLOW_END

SCENARIO_LOOP(a_send_of_many_follows_the_drop_policy, 2, (flow_channel_t *channel))
{
    self->channel = dropping_channel_of(3, self->round ? FLOW_DROP_LATEST : FLOW_DROP_OLDEST);
    START(bulk_sender, .channel = self->channel, .from = 1, .count = 8);
    drain(self->channel);
    assert_trace(self->round ? "from1:ok 1 2 3 empty" : "from1:ok 6 7 8 empty");
}
FLOW_END

TEST(a_try_of_many_takes_what_fits)
{
    flow_channel_t *channel = channel_of(2);
    owned_t items[] = {owned_new(1), owned_new(2), owned_new(3)};
    size_t count = 9;
    ck_assert_status(flow_try_receive_many(channel, FLOW_SLOT(&items[0]), 3, &count), FLOW_EEMPTY);
    ck_assert_uint_eq(count, 9);
    ck_assert_ok(flow_try_send_many(channel, FLOW_SLOT(&items[0]), 3, &count));
    ck_assert_uint_eq(count, 2);
    ck_assert_status(flow_try_send_many(channel, FLOW_SLOT(&items[2]), 1, &count), FLOW_EFULL);
    ck_assert_int_eq(value_of(&items[2]), 3);
    ck_assert_ok(flow_try_receive_many(channel, FLOW_SLOT(&items[0]), 3, &count));
    ck_assert_uint_eq(count, 2);
    ck_assert_int_eq(value_of(&items[0]), 1);
    ck_assert_int_eq(value_of(&items[1]), 2);
    free_kept();
}

SCENARIO(a_const_item_is_copied, (flow_channel_t *channel, owned_t item, unique_t unique))
{
#define CONST_ITEM FLOW_SLOT((const owned_t *)&self->item)
    self->channel = channel_of(2);
    self->item = owned_new(1);
    EXPECT(FLOW_OK, flow_send(co, self->channel, CONST_ITEM));
    items_fail_copy_after(0);
    EXPECT(-ENOMEM, flow_send(co, self->channel, CONST_ITEM));
    ck_assert_ok(flow_try_send(self->channel, CONST_ITEM));
    ck_assert_status(flow_try_send(self->channel, CONST_ITEM), FLOW_EFULL);
    EXPECT(FLOW_EMISUSE, flow_send_many(co, self->channel, CONST_ITEM, 1));
    flow_channel_close(self->channel, FLOW_OK);
    EXPECT(FLOW_ECLOSED, flow_send(co, self->channel, CONST_ITEM));
    ck_assert_int_eq(value_of(&self->item), 1);
    drain(self->channel);
    assert_trace("1 1 closed");

    self->channel = keep_channel(flow_channel_new(FLOW_TYPE(unique_t), 1, NULL));
    self->unique = unique_new(1);
    EXPECT(FLOW_ETYPE, flow_send(co, self->channel, FLOW_SLOT((const unique_t *)&self->unique)));
    ck_assert_uint_ne(self->unique.id, 0);
    FLOW_SEND(self->channel, &self->unique);
}
FLOW_END

FLOW_FN(sends_a_local, (flow_channel_t *channel, int value), ())
{
    owned_t local = owned_new(self->value);
    FLOW_SEND(self->channel, &local);
}
FLOW_END

SCENARIO(a_send_that_waits_may_take_a_plain_local, (flow_channel_t *channel))
{
    self->channel = channel_of(0);
    START(sends_a_local, .channel = self->channel, .value = 1);
    START(sends_a_local, .channel = self->channel, .value = 2);
    SETTLE();
    drain(self->channel);
    assert_trace("1 2 empty");
}
FLOW_END

/* The channel has an item and room for another, so none of these calls would have to wait. */
SCENARIO(an_output_on_the_c_stack_is_refused_every_time,
         (flow_channel_t *channel, owned_t item, size_t count, flow_selected_t selected,
          flow_status_t status))
{
#define REFUSED(function, ...)                       \
    EXPECT(FLOW_EMISUSE, function(co, __VA_ARGS__)); \
    assert_message(FLOW_EMISUSE, #function);         \
    assert_message(FLOW_EMISUSE, "self")
    owned_t item;
    size_t count;
    flow_selected_t selected;
    self->channel = channel_of(2);
    fill(self->channel, 1, 1);
    REFUSED(flow_receive, self->channel, FLOW_SLOT(&item));
    /* flow-lint: allow */
    REFUSED(flow_receive_many, self->channel, FLOW_SLOT(&item), 1, &self->count);
    REFUSED(flow_receive_many, self->channel, FLOW_SLOT(&self->item), 1, &count);
    REFUSED(flow_send_many, self->channel, FLOW_SLOT(&item), 1); /* flow-lint: allow */
    REFUSED(flow_select, &selected, FLOW_CASES(flow_case_timeout(0)));
    REFUSED(flow_select, &self->selected, /* flow-lint: allow */
            FLOW_CASES(flow_case_timeout(0), flow_case_receive(self->channel, FLOW_SLOT(&item))));
    REFUSED(flow_select_unbiased, &self->selected, /* flow-lint: allow */
            FLOW_CASES(flow_case_send(self->channel, FLOW_SLOT(&item))));
    FLOW_CATCHING(&self->status) {
        FLOW_RECEIVE_EACH(self->channel, &item) { /* flow-lint: allow */
            trace("body");
        }
    }
    ck_assert_status(self->status, FLOW_EMISUSE);
    drain(self->channel);
    assert_trace("1 empty");
}
FLOW_END

SCENARIO(an_item_of_the_wrong_type_is_refused_and_left_with_the_caller,
         (flow_channel_t *channel, double real, owned_t item, size_t count, flow_job_t *job,
          flow_selected_t selected))
{
    self->channel = keep_channel(flow_channel_new(FLOW_TYPE(int64_t), 2, NULL));
    FLOW_SEND(self->channel, &(int64_t){1});
    self->item = owned_new(1);
    EXPECT(FLOW_ETYPE, flow_send(co, self->channel, FLOW_SLOT(&self->item)));
    assert_message(FLOW_ETYPE, "flow_send");
    assert_message(FLOW_ETYPE, "int64_t");
    EXPECT(FLOW_EMISUSE, flow_send(co, NULL, FLOW_SLOT(&self->item)));
    ck_assert_int_eq(value_of(&self->item), 1);
#define REAL FLOW_SLOT(&self->real)
    EXPECT(FLOW_ETYPE, flow_receive(co, self->channel, REAL));
    EXPECT(FLOW_ETYPE, flow_send_many(co, self->channel, REAL, 1));
    EXPECT(FLOW_ETYPE, flow_receive_many(co, self->channel, REAL, 1, &self->count));
    EXPECT(FLOW_ETYPE,
           flow_select(co, &self->selected,
                       FLOW_CASES(flow_case_timeout(0), flow_case_send(self->channel, REAL))));
    EXPECT(FLOW_ETYPE,
           flow_select(co, &self->selected, FLOW_CASES(flow_case_receive(self->channel, REAL))));
    LAUNCH_JOB(&self->job, FLOW_BLOCK(sleeper), FLOW_START_UNDISPATCHED, FLOW_TYPE(owned_t));
    EXPECT(FLOW_ETYPE,
           flow_select(co, &self->selected, FLOW_CASES(flow_case_await(self->job, REAL))));
    ck_assert_status(flow_try_send(self->channel, FLOW_SLOT(&(int){1})), FLOW_ETYPE);
    ck_assert_status(flow_try_receive(self->channel, REAL), FLOW_ETYPE);
    ck_assert_uint_eq(flow_channel_length(self->channel), 1);
    assert_trace("0:ok");
}
FLOW_END

SCENARIO(a_blocking_call_in_a_coroutine_is_refused_every_time, ())
{
    flow_channel_t *channel = keep_channel(flow_channel_new(FLOW_TYPE(int), 2, NULL));
    int item = 1;
    flow_selected_t selected;
    ck_assert_ok(flow_try_send(channel, FLOW_SLOT(&item)));
    ck_assert_status(flow_send_blocking(channel, FLOW_SLOT(&item), 0), FLOW_EMISUSE);
    assert_message(FLOW_EMISUSE, "FLOW_SEND");
    ck_assert_status(flow_receive_blocking(channel, FLOW_SLOT(&item), 0), FLOW_EMISUSE);
    assert_message(FLOW_EMISUSE, "flow_receive_blocking");
    ck_assert_status(flow_select_blocking(&selected, FLOW_CASES(flow_case_timeout(0))),
                     FLOW_EMISUSE);
    ck_assert_uint_eq(flow_channel_length(channel), 1);
}
FLOW_END

TEST(a_null_channel_is_misuse_or_counts_as_cancelled)
{
    int item = 0;
    ck_assert_status(flow_try_receive(NULL, FLOW_SLOT(&item)), FLOW_EMISUSE);
    assert_message(FLOW_EMISUSE, "flow_try_receive: the channel is NULL");
    ck_assert_status(flow_send_blocking(NULL, FLOW_SLOT(&item), 0), FLOW_EMISUSE);
    ck_assert_status(flow_channel_on_close(NULL, NULL, NULL), FLOW_EMISUSE);
    ck_assert_ptr_null(flow_channel_new(NULL, 0, NULL));
    ck_assert_status(flow_last_failure(), FLOW_EMISUSE);
    assert_message(FLOW_EMISUSE, "flow_channel_new");
    ck_assert_ok(flow_shutdown());
    ck_assert_status(flow_last_failure(), -ENOMEM);
    ck_assert_ptr_null(flow_channel_type(flow_channel_ref(NULL)));
    flow_channel_cancel(NULL);
    flow_channel_unref(NULL);
    ck_assert(!flow_channel_close(NULL, FLOW_OK) && flow_channel_is_closed_for_receive(NULL));
}

SCENARIO(counts_that_overflow_when_multiplied_are_refused,
         (flow_channel_t *channel, long item, size_t count, flow_selected_t selected))
{
#define WRAPS (SIZE_MAX / sizeof(long) + 2)
#define ITEM FLOW_SLOT(&self->item)
    self->channel = keep_channel(flow_channel_new(FLOW_TYPE(long), WRAPS, NULL));
    EXPECT(FLOW_EMISUSE, flow_send_many(co, self->channel, ITEM, WRAPS));
    EXPECT(FLOW_EMISUSE, flow_receive_many(co, self->channel, ITEM, WRAPS, &self->count));
    EXPECT(FLOW_EMISUSE, flow_receive_many(co, self->channel, ITEM, 0, &self->count));
    ck_assert_status(flow_try_send_many(self->channel, ITEM, SIZE_MAX, &self->count), FLOW_EMISUSE);
    ck_assert_status(flow_try_receive_many(self->channel, ITEM, WRAPS, &self->count), FLOW_EMISUSE);
    EXPECT(FLOW_EMISUSE, flow_select(co, &self->selected, (flow_case_t[1]){{0}}, WRAPS));
    EXPECT(FLOW_EMISUSE,
           flow_race_blocks(co, NULL, NULL, (flow_slot_t){0}, (flow_block_t[1]){{0}}, WRAPS));
    EXPECT(FLOW_OK, flow_send_many(co, self->channel, ITEM, 0));
    ck_assert(flow_channel_is_empty(self->channel));
}
FLOW_END

typedef struct {
    _Alignas(256) owned_t inner;
} wide_t;

static void wide_drop(const flow_type_t *type, void *item)
{
    ck_assert_uint_eq((uintptr_t)item % type->align, 0);
    owned_drop(&((wide_t *)item)->inner);
}

static flow_status_t wide_copy(const flow_type_t *type, void *to, const void *from)
{
    ck_assert_uint_eq((uintptr_t)to % type->align, 0);
    return flow_type_copy(FLOW_TYPE(owned_t), to, from);
}

FLOW_DEFINE_TYPE(wide_t, .drop = wide_drop, .copy = wide_copy);

SCENARIO_LOOP(over_aligned_items_stay_aligned, 3,
              (flow_channel_t *channel, wide_t item, int i, flow_selected_t selected,
               flow_status_t status))
{
#define CONST_WIDE FLOW_SLOT((const wide_t *)&self->item)
    self->channel = keep_channel(flow_channel_new(
        FLOW_TYPE(wide_t), 9,
        FLOW_OPTIONS(flow_channel_options_t, .overflow = (flow_overflow_t)self->round)));
    self->item.inner = owned_new(1);
    for (self->i = 0; self->i < 12; self->i++) {
        FLOW_CATCHING(&self->status) {
            FLOW_WITH_TIMEOUT(1) {
                FLOW_AWAIT(flow_send(co, self->channel, CONST_WIDE));
            }
        }
        ck_assert_status(self->status, self->round || self->i < 9 ? FLOW_OK : FLOW_ETIMEOUT);
    }
    ck_assert_status(flow_try_send(self->channel, CONST_WIDE), self->round ? FLOW_OK : FLOW_EFULL);
    FLOW_SELECT(&self->selected, flow_case_send(self->channel, CONST_WIDE), flow_case_timeout(1));
    ck_assert_int_eq(items_alive(), 10);
    owned_drop(&self->item.inner);
}
FLOW_END

/* Its drop uses the channel that it was in, and makes a call that fails. */
typedef struct {
    flow_channel_t *channel; /* a reference */
} meddler_t;

static void meddler_drop(const flow_type_t *type, void *item)
{
    (void)type;
    meddler_t *meddler = item;
    if (!meddler->channel)
        return;
    trace("drop%zu", flow_channel_length(meddler->channel));
    ck_assert_status(flow_mutex_unlock(NULL, NULL), FLOW_EMISUSE);
    flow_channel_unref(meddler->channel);
}

static flow_status_t meddler_copy(const flow_type_t *type, void *to, const void *from)
{
    (void)type;
    *(meddler_t *)to = (meddler_t){flow_channel_ref(((const meddler_t *)from)->channel)};
    return FLOW_OK;
}

FLOW_DEFINE_TYPE(meddler_t, .drop = meddler_drop, .copy = meddler_copy);
#define MEDDLER(channel) FLOW_SLOT(&(meddler_t){flow_channel_ref(channel)})

TEST_LOOP(a_drop_may_use_and_free_its_own_channel, 2)
{
    flow_channel_t *channel = flow_channel_new(
        FLOW_TYPE(meddler_t), 2,
        FLOW_OPTIONS(flow_channel_options_t, .overflow = _i ? FLOW_DROP_LATEST : FLOW_DROP_OLDEST));
    for (int i = 0; i < 3; i++)
        ck_assert_ok(flow_try_send(channel, MEDDLER(channel)));
    flow_channel_unref(channel); /* the items hold the last references */
    flow_channel_cancel(channel);
    assert_trace("drop2 drop0 drop0");
}

SCENARIO(a_drop_that_fails_a_call_does_not_replace_the_message,
         (flow_channel_t *channel, meddler_t item, flow_selected_t selected, flow_status_t status))
{
#define CONST_MEDDLER FLOW_SLOT((const meddler_t *)&self->item)
    self->channel = keep_channel(flow_channel_new(FLOW_TYPE(meddler_t), 1, NULL));
    ck_assert_ok(flow_try_send(self->channel, MEDDLER(self->channel)));
    FLOW_CATCHING(&self->status) {
        FLOW_RECEIVE_EACH(self->channel, &self->item) {
            return flow_fail(FLOW_EUSER, "broken");
        }
    }
    assert_message(FLOW_EUSER, "broken");
    flow_channel_close(self->channel, self->status);
    self->item.channel = self->channel;
    EXPECT(FLOW_EUSER, flow_send(co, self->channel, MEDDLER(self->channel)));
    assert_message(FLOW_EUSER, "broken");
    EXPECT(FLOW_EUSER, flow_send(co, self->channel, CONST_MEDDLER));
    assert_message(FLOW_EUSER, "broken");
    ck_assert_status(flow_try_send(self->channel, CONST_MEDDLER), FLOW_EUSER);
    assert_message(FLOW_EUSER, "broken");
    FLOW_SELECT(&self->selected, flow_case_send(self->channel, CONST_MEDDLER));
    assert_message(self->selected.status, "broken");
    assert_trace("drop0 drop0 drop0 drop0 drop0");
}
FLOW_END
