/* Real threads: blocking calls, and what may be freed when. */
#include "channel/actors.h"
#include "channel/channel.h"
#include <pthread.h>

static pthread_t start_thread(void *(*run)(void *), void *arg)
{
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, run, arg), 0);
    return thread;
}

static bool is_listed_in(flow_wait_queue_t *queue)
{
    flow_spin_lock(queue->lock);
    bool listed = queue->clauses.first != NULL;
    flow_spin_unlock(queue->lock);
    return listed;
}

static void wait_until_listed_in(flow_wait_queue_t *queue)
{
    for (unsigned round = 0; !is_listed_in(queue);)
        flow_back_off(&round);
}

TEST_LOOP(a_blocking_call_that_times_out_takes_nothing, 3)
{
    const flow_duration_t limits[] = {INT64_MIN, 0, FLOW_MS(1)};
    flow_channel_t *channel = channel_of(1);
    owned_t item = owned_new(1);
    flow_slot_t copied = FLOW_SLOT((const owned_t *)&item);
    flow_selected_t selected;
    ck_assert_status(flow_receive_blocking(channel, FLOW_SLOT(&item), limits[_i]), FLOW_ETIMEOUT);
    ck_assert_ok(flow_send_blocking(channel, copied, limits[_i]));
    ck_assert_status(flow_send_blocking(channel, copied, limits[_i]), FLOW_ETIMEOUT);
    ck_assert_status(flow_send_blocking(channel, FLOW_SLOT(&item), limits[_i]), FLOW_ETIMEOUT);
    ck_assert_ok(
        flow_select_blocking(&selected, FLOW_CASES(flow_case_send(channel, FLOW_SLOT(&item)),
                                                   flow_case_timeout(limits[_i]))));
    ck_assert_uint_eq(selected.index, 1);
    ck_assert_int_eq(value_of(&item), 1);
    free_kept();
}

static void *feed_and_break(void *arg)
{
    flow_channel_t *channel = arg;
    wait_until_listed_in(&channel->receivers);
    fill(channel, 1, 1);
    wait_until_listed_in(&channel->receivers);
    flow_channel_close(channel, flow_fail(FLOW_EUSER, "broken"));
    return NULL;
}

TEST_LOOP(a_plain_thread_selects_and_learns_why_a_channel_closed, 2)
{
    flow_channel_t *idle = channel_of(0), *channel = channel_of(0);
    pthread_t thread = start_thread(feed_and_break, channel);
    owned_t item;
    flow_selected_t selected;
    flow_case_t cases[] = {flow_case_receive(idle, FLOW_SLOT(&item)),
                           flow_case_receive(channel, FLOW_SLOT(&item)),
                           flow_case_timeout(INT64_MAX - 1)};
    ck_assert_ok(flow_select_blocking(&selected, cases, 3));
    ck_assert(selected.index == 1 && selected.status == FLOW_OK);
    ck_assert_int_eq(value_of(&item), 1);
    if (_i == 0)
        ck_assert_ok(flow_select_blocking(&selected, cases, 3));
    else
        selected.status = flow_receive_blocking(channel, FLOW_SLOT(&item), INT64_MAX - 1);
    ck_assert_str_eq(word_for(selected.status), "broken");
    pthread_join(thread, NULL);
    free_kept();
}

SCENARIO(sel_3_a_select_leaves_no_waiter_behind,
         (flow_channel_t *idle, flow_channel_t *busy, owned_t item, int i,
          flow_selected_t selected, flow_status_t status))
{
    self->idle = channel_of(0);
    self->busy = channel_of(0);
    for (self->i = 0; self->i < 3; self->i++) { /* ended by a peer, its timer, a cancellation */
        if (self->i == 0)
            FLOW_LAUNCH(FLOW_BLOCK(sender, .channel = self->busy, .value = 1));
        FLOW_CATCHING(&self->status) {
            FLOW_WITH_TIMEOUT(FLOW_MS(10)) {
                FLOW_SELECT(&self->selected, flow_case_send(self->idle, FLOW_SLOT(&self->item)),
                            flow_case_receive(self->idle, FLOW_SLOT(&self->item)),
                            flow_case_receive(self->busy, FLOW_SLOT(&self->item)),
                            flow_case_timeout(FLOW_MS(self->i == 1 ? 5 : 20)));
                trace("%zu", self->selected.index);
            }
        }
        owned_drop(&self->item);
        ck_assert(!is_listed_in(&self->idle->senders) && !is_listed_in(&self->idle->receivers) &&
                  !is_listed_in(&self->busy->receivers));
    }
    SLEEP(100); /* a timer that was left would fire now */
    assert_trace("sent1 2 3");
}
FLOW_END

/* ---- The woken side frees what the waker borrowed. The sanitizers see a late touch. ---- */

enum { BY_SEND, BY_TRY, BY_BLOCKING_SEND, BY_COPY, BY_CLOSE, BY_CANCEL, BY_UNLOCK, WAKERS };

FLOW_FN(waker, (flow_channel_t *channel, flow_mutex_t *mutex, int way), (owned_t item))
{
    self->item = owned_new(1);
    if (self->way == BY_SEND)
        FLOW_SEND(self->channel, &self->item);
    if (self->way == BY_TRY)
        for (unsigned round = 0; flow_try_send(self->channel, FLOW_SLOT(&self->item)) != FLOW_OK;)
            flow_back_off(&round);
    if (self->way == BY_BLOCKING_SEND)
        FLOW_CHECK(flow_send_blocking(self->channel, FLOW_SLOT(&self->item), FLOW_FOREVER));
    if (self->way == BY_COPY)
        FLOW_CHECK(flow_send_blocking(self->channel, FLOW_SLOT((const owned_t *)&self->item),
                                      FLOW_FOREVER));
    if (self->way == BY_CLOSE)
        flow_channel_close(self->channel, flow_fail(FLOW_EUSER, "broken"));
    if (self->way == BY_CANCEL)
        flow_channel_cancel(self->channel);
    if (self->way == BY_UNLOCK)
        FLOW_CHECK(flow_mutex_unlock(self->mutex, NULL));
    owned_drop(&self->item);
}
FLOW_END

FLOW_FN(one_shots, (int way), (flow_channel_t *channel, flow_mutex_t *mutex, owned_t item, int i))
{
    for (self->i = 0; self->i < 200; self->i++) {
        self->channel = flow_channel_new(FLOW_TYPE(owned_t), self->i % 4 == 0, NULL);
        self->mutex = flow_mutex_new(FLOW_OPTIONS(flow_mutex_options_t, .locked = true));
        FLOW_LAUNCH(
            FLOW_BLOCK(waker, .channel = self->channel, .mutex = self->mutex, .way = self->way),
            .dispatcher = flow_dispatcher_io());
        if (self->i % 4 == 1 && self->way <= BY_COPY && self->way != BY_TRY)
            wait_until_listed_in(&self->channel->senders);
        if (self->way == BY_UNLOCK)
            FLOW_AWAIT(flow_mutex_lock(co, self->mutex, NULL));
        else
            EXPECT(self->way == BY_CLOSE    ? FLOW_EUSER
                   : self->way == BY_CANCEL ? FLOW_EABORTED
                                            : FLOW_OK,
                   flow_receive(co, self->channel, FLOW_SLOT(&self->item)));
        flow_channel_unref(self->channel);
        flow_mutex_unref(self->mutex);
        owned_drop(&self->item);
    }
}
FLOW_END

TEST_LOOP(the_woken_side_may_free_what_the_waker_is_still_inside, WAKERS)
{
    ck_assert_ok(flow_run_blocking(FLOW_BLOCK(one_shots, .way = _i)));
}
