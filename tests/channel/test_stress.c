/* Stress on real threads, with counted items. */
#include "channel/actors.h"
#include <stdatomic.h>

#define ON_POOL(...) FLOW_LAUNCH(FLOW_BLOCK(__VA_ARGS__), .dispatcher = flow_dispatcher_default())

/* ---- Every item arrives once, and in its sender's order ---- */

enum { PARTIES = 4, EACH = 3000, BATCH = 5 };

typedef struct {
    int last[PARTIES]; /* one more than the last value from each sender */
    long count, sum;
} tally_t;

static void count_item(tally_t *tally, owned_t *item)
{
    int *last = &tally->last[item->value / EACH];
    if (!item->id || item->value < *last)
        ck_abort_msg("item %d came after %d", item->value, *last - 1);
    *last = item->value + 1;
    tally->count++;
    tally->sum += item->value;
    owned_drop(item);
}

/* Each party works in its own way. Their timeouts race with their peers. */
enum { PLAINLY, IN_BATCHES, BY_SELECT, BY_BLOCKING };
#define MOMENT ((flow_duration_t)20000)

FLOW_FN(source, (flow_channel_t *channel, int way),
        (owned_t items[BATCH], int next, flow_selected_t selected))
{
    for (self->next = self->way * EACH; self->next < (self->way + 1) * EACH;) {
        self->items[0] = owned_new(self->next++);
        if (self->way == PLAINLY) {
            FLOW_SEND(self->channel, &self->items[0]);
        } else if (self->way == IN_BATCHES) {
            for (int i = 1; i < BATCH; i++)
                self->items[i] = owned_new(self->next++);
            FLOW_SEND_MANY(self->channel, self->items, BATCH);
        }
        while (self->items[0].id) {
            if (self->way == BY_SELECT)
                FLOW_SELECT(&self->selected, flow_case_timeout(MOMENT),
                            flow_case_send(self->channel, FLOW_SLOT(&self->items[0])));
            else
                flow_send_blocking(self->channel, FLOW_SLOT(&self->items[0]), MOMENT);
        }
    }
}
FLOW_END

FLOW_FN(sink, (flow_channel_t *channel, int way, tally_t *tally),
        (owned_t items[BATCH], size_t count, flow_selected_t selected, flow_status_t status))
{
    while (self->status != FLOW_ECLOSED) {
        self->count = 1;
        if (self->way == PLAINLY) {
            FLOW_CATCHING(&self->status) {
                FLOW_WITH_TIMEOUT(MOMENT) {
                    FLOW_RECEIVE(self->channel, &self->items[0]);
                }
            }
        } else if (self->way == IN_BATCHES) {
            FLOW_TRY(&self->status, flow_receive_many(co, self->channel, FLOW_SLOT(&self->items[0]),
                                                      BATCH - 1, &self->count));
        } else if (self->way == BY_SELECT) {
            FLOW_SELECT_UNBIASED(&self->selected, flow_case_timeout(MOMENT),
                                 flow_case_receive(self->channel, FLOW_SLOT(&self->items[0])));
            self->status = self->selected.index == 0 ? FLOW_ETIMEOUT : self->selected.status;
        } else {
            self->status = flow_receive_blocking(self->channel, FLOW_SLOT(&self->items[0]), MOMENT);
        }
        for (size_t i = 0; self->status == FLOW_OK && i < self->count; i++)
            count_item(self->tally, &self->items[i]);
    }
}
FLOW_END

static flow_dispatcher_t *dispatcher_for(int way)
{
    return way == BY_BLOCKING ? flow_dispatcher_io() : flow_dispatcher_default();
}

FLOW_FN(exchange, (flow_channel_t *channel, tally_t *tallies), ())
{
    for (int way = 0; way < PARTIES; way++)
        FLOW_LAUNCH(
            FLOW_BLOCK(sink, .channel = self->channel, .way = way, .tally = &self->tallies[way]),
            .dispatcher = dispatcher_for(way));
    FLOW_SCOPE {
        for (int way = 0; way < PARTIES; way++)
            FLOW_LAUNCH(FLOW_BLOCK(source, .channel = self->channel, .way = way),
                        .dispatcher = dispatcher_for(way));
    }
    flow_channel_close(self->channel, FLOW_OK);
}
FLOW_END

TEST_LOOP(every_item_arrives_once_and_in_order, 6)
{
    const size_t capacities[] = {0, 1, 100, FLOW_UNLIMITED, 3, 3};
    flow_overflow_t overflow = _i < 4 ? FLOW_OVERFLOW_SUSPEND : (flow_overflow_t)(_i - 3);
    tally_t tallies[PARTIES] = {0};
    ck_assert_ok(flow_run_blocking(FLOW_BLOCK(
        exchange, .channel = dropping_channel_of(capacities[_i], overflow), .tallies = tallies)));
    long count = 0, sum = 0;
    for (int i = 0; i < PARTIES; i++)
        count += tallies[i].count, sum += tallies[i].sum;
    ck_assert_int_eq(items_alive(), 0);
    if (overflow == FLOW_OVERFLOW_SUSPEND) {
        ck_assert_int_eq(count, PARTIES * EACH);
        ck_assert_int_eq(sum, count * (count - 1) / 2);
    }
    free_kept();
}

/* Sends or receives on either of two channels, until it is cancelled. */
FLOW_FN(trader, (flow_channel_t *a, flow_channel_t *b, atomic_long *sent, atomic_long *received),
        (owned_t item, owned_t gift, flow_selected_t selected))
{
    FLOW_DEFER {
        owned_drop(&self->gift);
    }
    for (;;) {
        if (!self->gift.id)
            self->gift = owned_new(1);
        FLOW_SELECT_UNBIASED(&self->selected, flow_case_send(self->a, FLOW_SLOT(&self->gift)),
                             flow_case_send(self->b, FLOW_SLOT(&self->gift)),
                             flow_case_receive(self->a, FLOW_SLOT(&self->item)),
                             flow_case_receive(self->b, FLOW_SLOT(&self->item)));
        bool sent = self->selected.index < 2;
        if (sent != !self->gift.id || sent != !self->item.id)
            ck_abort_msg("case %zu won, and another took effect", self->selected.index);
        atomic_fetch_add_explicit(sent ? self->sent : self->received, 1, memory_order_relaxed);
        owned_drop(&self->item);
    }
}
FLOW_END

FLOW_FN(market, (flow_channel_t *a, flow_channel_t *b), (atomic_long sent, atomic_long received))
{
    while (atomic_load(&self->sent) < 10000) {
        FLOW_SCOPE {
            for (int i = 0; i < 4; i++)
                FLOW_LAUNCH(FLOW_BLOCK(trader, .a = self->a, .b = self->b, .sent = &self->sent,
                                       .received = &self->received),
                            .dispatcher = i ? flow_dispatcher_default() : NULL, .background = true);
            FLOW_AWAIT(flow_delay(co, 5 * MOMENT));
        }
        ck_assert_int_eq(atomic_load(&self->sent), atomic_load(&self->received));
    }
}
FLOW_END

TEST(selects_that_meet_and_are_cancelled_agree_on_every_item)
{
    ck_assert_ok(flow_run_blocking(FLOW_BLOCK(market, .a = channel_of(0), .b = channel_of(0))));
    free_kept();
}

/* ---- Producers and races that are cut short ---- */

FLOW_FN(endless, (), (owned_t item))
{
    for (;;) {
        self->item = owned_new(1);
        FLOW_EMIT(&self->item);
    }
}
FLOW_END

FLOW_FN(entrant, (int value), (owned_t result))
{
    self->result = owned_new(self->value);
    FLOW_RETURN(owned_t, &self->result);
}
FLOW_END

FLOW_FN(cut_short, (), (flow_channel_t *channel, owned_t item, size_t winner, int i))
{
    for (self->i = 0; self->i < 300; self->i++) {
        self->channel = flow_produce(flow_scope_of(co), FLOW_TYPE(owned_t), (size_t)self->i % 3,
                                     FLOW_BLOCK(endless), NULL);
        FLOW_CONSUME_EACH(self->channel, &self->item) {
            break;
        }
        flow_channel_unref(self->channel);
        FLOW_AWAIT(flow_race_blocks(co, &self->winner, FLOW_TYPE(owned_t), FLOW_SLOT(&self->item),
                                    (flow_block_t[]){FLOW_BLOCK(entrant, .value = 0),
                                                     FLOW_BLOCK(entrant, .value = 1),
                                                     FLOW_BLOCK(entrant, .value = 2)},
                                    3));
        ck_assert_int_eq(value_of(&self->item), (int)self->winner);
    }
}
FLOW_END

FLOW_FN(relay, (flow_channel_t *in, int way),
        (owned_t item, size_t count, flow_selected_t selected))
{
    for (;;) {
        if (self->way == PLAINLY) {
            FLOW_RECEIVE(self->in, &self->item);
        } else if (self->way == IN_BATCHES) {
            FLOW_RECEIVE_MANY(self->in, &self->item, 1, &self->count);
        } else {
            FLOW_SELECT(&self->selected, flow_case_receive(self->in, FLOW_SLOT(&self->item)));
            FLOW_CHECK(self->selected.status);
        }
        FLOW_EMIT(&self->item);
    }
}
FLOW_END

enum { STAGES = 4, BYSTANDERS = 200 };

FLOW_FN(bystander, (), ())
{
    FLOW_AWAIT(flow_delay(co, FLOW_FOREVER));
}
FLOW_END

/* The bystanders draw the cancellation out, so that a stage can end before the next is reached. */
FLOW_FN(chains, (), (flow_channel_t *stages[STAGES], owned_t item, int round, int i))
{
    for (self->round = 0; self->round < 100; self->round++) {
        FLOW_SCOPE {
            for (self->i = 0; self->i < STAGES; self->i++) {
                self->stages[self->i] = flow_produce(
                    flow_scope_of(co), FLOW_TYPE(owned_t), FLOW_BUFFERED,
                    self->i
                        ? FLOW_BLOCK(relay, .in = self->stages[self->i - 1], .way = self->round % 3)
                        : FLOW_BLOCK(endless),
                    FLOW_OPTIONS(flow_launch_options_t, .dispatcher = flow_dispatcher_default()));
                for (int i = 0; self->i == 0 && i < BYSTANDERS; i++)
                    FLOW_LAUNCH(FLOW_BLOCK(bystander), .background = true);
            }
            FLOW_RECEIVE(self->stages[STAGES - 1], &self->item);
            owned_drop(&self->item);
        }
        for (int i = 0; i < STAGES; i++)
            flow_channel_unref(self->stages[i]);
    }
}
FLOW_END

TEST(chained_producers_that_are_cancelled_together_do_not_fail_each_other)
{
    ck_assert_ok(flow_run_blocking(FLOW_BLOCK(chains)));
}

FLOW_FN(all_cut_short, (), ())
{
    for (int i = 0; i < 3; i++)
        ON_POOL(cut_short);
}
FLOW_END

TEST(producers_and_races_on_a_pool_leak_nothing)
{
    ck_assert_ok(flow_run_blocking(FLOW_BLOCK(all_cut_short)));
}

/* ---- Locks exclude, although waiters time out ---- */

typedef struct {
    flow_mutex_t *mutex;
    flow_rwlock_t *lock;
    flow_semaphore_t *semaphore;
    long locked, written[2]; /* plain, so that only the locks order them */
    atomic_int permitted;
} shared_t;

enum { VISITS = 500, VISITORS = 5 };

FLOW_FN(visit, (shared_t *shared, int turn), (long seen))
{
    if (self->turn % 4 == 0) {
        FLOW_WITH_LOCK(self->shared->mutex) {
            self->seen = self->shared->locked;
            FLOW_AWAIT(flow_yield(co));
            self->shared->locked = self->seen + 1;
        }
    } else if (self->turn % 4 == 1) {
        FLOW_WITH_WRITE_LOCK(self->shared->lock) {
            self->seen = self->shared->written[0];
            FLOW_AWAIT(flow_yield(co));
            self->shared->written[0] = self->shared->written[1] = self->seen + 1;
        }
    } else if (self->turn % 4 == 2) {
        FLOW_WITH_READ_LOCK(self->shared->lock) {
            self->seen = self->shared->written[0];
            FLOW_AWAIT(flow_yield(co));
            if (self->shared->written[1] != self->seen)
                ck_abort_msg("a writer ran beside a reader");
        }
    } else {
        FLOW_WITH_PERMIT(self->shared->semaphore) {
            FLOW_SCOPE {
                if (atomic_fetch_add_explicit(&self->shared->permitted, 1, memory_order_relaxed) >
                    1)
                    ck_abort_msg("more holders than permits");
                FLOW_DEFER {
                    atomic_fetch_sub_explicit(&self->shared->permitted, 1, memory_order_relaxed);
                }
                FLOW_AWAIT(flow_yield(co));
            }
        }
    }
}
FLOW_END

FLOW_FN(visitor, (shared_t *shared), (int turn, flow_status_t status))
{
    for (self->turn = 0; self->turn < 4 * VISITS; self->turn++) {
        FLOW_CATCHING(&self->status) {
            FLOW_WITH_TIMEOUT(MOMENT) {
                FLOW_CALL(visit, .shared = self->shared, .turn = self->turn);
            }
        }
        if (self->status != FLOW_OK)
            FLOW_CALL(visit, .shared = self->shared, .turn = self->turn);
    }
}
FLOW_END

FLOW_FN(crowd, (shared_t *shared), ())
{
    for (int i = 0; i < VISITORS; i++)
        ON_POOL(visitor, .shared = self->shared);
}
FLOW_END

TEST(locks_exclude_although_waiters_time_out)
{
    shared_t shared = {.mutex = flow_mutex_new(NULL),
                       .lock = flow_rwlock_new(NULL),
                       .semaphore = flow_semaphore_new(2, NULL)};
    ck_assert_ok(flow_run_blocking(FLOW_BLOCK(crowd, .shared = &shared)));
    ck_assert_int_eq(shared.locked, VISITORS * VISITS);
    ck_assert_int_eq(shared.written[0], VISITORS * VISITS);
    ck_assert_ok(flow_rwlock_try_write_lock(shared.lock));
    ck_assert_uint_eq(flow_semaphore_available(shared.semaphore), 2);
    flow_mutex_unref(shared.mutex);
    flow_rwlock_unref(shared.lock);
    flow_semaphore_unref(shared.semaphore);
}
