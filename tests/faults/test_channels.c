/* Channels, select and locks under every fault. */
#include "support/sweep.h"

enum { ITEMS = 70 }; /* more than a buffer starts with */

static const size_t capacities[] = {FLOW_RENDEZVOUS, 2, FLOW_UNLIMITED};

/* Sends 0, 1, 2... in each of the ways that there are. */
FLOW_FN(send_in_turn, (int count), (int sent, owned_t items[3], flow_selected_t selected))
{
    FLOW_DEFER {
        for (int i = 0; i < 3; i++)
            owned_drop(&self->items[i]);
    }
    for (; self->sent < self->count; self->sent += 5) {
        for (int i = 0; i < 3; i++)
            self->items[i] = owned_new(self->sent + i);
        FLOW_SEND_MANY(flow_producer_channel(co), self->items, 3);
        self->items[0] = owned_new(self->sent + 3);
        FLOW_SEND(flow_producer_channel(co), (const owned_t *)&self->items[0]);
        self->items[0].value++;
        FLOW_SELECT(
            &self->selected,
            flow_case_send(flow_producer_channel(co), FLOW_SLOT((const owned_t *)&self->items[0])),
            flow_case_timeout(FLOW_SECONDS(1)));
        FLOW_CHECK(self->selected.status);
        owned_drop(&self->items[0]);
    }
}
FLOW_END

TRIAL_FN(producing_and_consuming, 3, flow_run_test, (flow_channel_t *channel, int count, int next, owned_t item))
{
    self->count = capacities[self->round] == FLOW_UNLIMITED ? ITEMS : 10;
    self->channel = flow_produce(flow_scope_of(co), FLOW_TYPE(owned_t), capacities[self->round],
                                 FLOW_BLOCK(send_in_turn, .count = self->count), NULL);
    FLOW_DEFER {
        flow_channel_unref(self->channel);
    }
    FLOW_CHECK(MADE(self->channel));
    SETTLE();
    FLOW_CONSUME_EACH(self->channel, &self->item) {
        ck_assert_int_eq(self->item.value, self->next++);
    }
    ck_assert_int_eq(self->next, self->count);
}
FLOW_END

TRIAL_FN(selecting_and_receiving_many, 1, flow_run_test,
         (flow_channel_t *channel, flow_selected_t selected, owned_t items[4], size_t count))
{
    self->channel = flow_produce(flow_scope_of(co), FLOW_TYPE(owned_t), FLOW_RENDEZVOUS,
                                 FLOW_BLOCK(send_in_turn, .count = 5), NULL);
    FLOW_DEFER {
        flow_channel_unref(self->channel);
    }
    FLOW_CHECK(MADE(self->channel));
    FLOW_SELECT_UNBIASED(&self->selected, flow_case_timeout(FLOW_SECONDS(1)),
                         flow_case_receive(self->channel, FLOW_SLOT(&self->items[0])));
    FLOW_CHECK(self->selected.status);
    ck_assert_int_eq(value_of(&self->items[0]), 0);
    FLOW_RECEIVE_MANY(self->channel, self->items, 4, &self->count);
    for (size_t i = 0; i < self->count; i++)
        ck_assert_int_eq(value_of(&self->items[i]), 1 + (int)i);
}
FLOW_END

/* What succeeded is in the channel, and what failed is still the caller's. */
TRIAL(a_plain_thread, 2)
{
    flow_channel_t *channel = flow_channel_new(
        FLOW_TYPE(owned_t), ITEMS, FLOW_OPTIONS(flow_channel_options_t, .name = "named"));
    flow_status_t status = MADE(channel);
    size_t sent = 0;
    for (; status == FLOW_OK; sent += status == FLOW_OK) {
        owned_t item = owned_new(1);
        flow_slot_t slot = round ? FLOW_SLOT((const owned_t *)&item) : FLOW_SLOT(&item);
        status = flow_send_blocking(channel, slot, 1000);
        ck_assert((item.id == 0) == (status == FLOW_OK && !round));
        owned_drop(&item);
    }
    ck_assert_uint_eq(flow_channel_length(channel), sent);
    flow_selected_t selected;
    if (status == FLOW_ETIMEOUT && sent == ITEMS)
        status = flow_select_blocking(&selected, FLOW_CASES(flow_case_timeout(1000)));
    flow_channel_unref(channel);
    return status;
}

typedef struct {
    flow_mutex_t *mutex;
    flow_semaphore_t *semaphore;
    flow_rwlock_t *rwlock;
    int visits;
} locks_t;

FLOW_FN(visit, (locks_t *locks), ())
{
    FLOW_WITH_PERMIT(self->locks->semaphore) {
        FLOW_WITH_READ_LOCK(self->locks->rwlock) {
            FLOW_WITH_LOCK(self->locks->mutex) {
                SLEEP(1);
            }
        }
        FLOW_WITH_WRITE_LOCK(self->locks->rwlock) {
            SLEEP(1);
            self->locks->visits++;
        }
    }
}
FLOW_END

FLOW_FN(visit_thrice, (locks_t *locks), ())
{
    for (int i = 0; i < 3; i++)
        FLOW_LAUNCH(FLOW_BLOCK(visit, .locks = self->locks));
}
FLOW_END

TRIAL(locks_are_given_back, 1)
{
    locks_t locks = {flow_mutex_new(FLOW_OPTIONS(flow_mutex_options_t, .name = "named")),
                     flow_semaphore_new(2, NULL), flow_rwlock_new(NULL), 0};
    flow_status_t status = MADE(locks.mutex && locks.semaphore && locks.rwlock);
    if (status == FLOW_OK) {
        status = flow_run_test(FLOW_BLOCK(visit_thrice, .locks = &locks));
        ck_assert(status != FLOW_OK || locks.visits == 3);
        ck_assert(!flow_mutex_is_locked(locks.mutex));
        ck_assert_uint_eq(flow_semaphore_available(locks.semaphore), 2);
        ck_assert_ok(flow_rwlock_try_write_lock(locks.rwlock));
    }
    flow_mutex_unref(locks.mutex);
    flow_semaphore_unref(locks.semaphore);
    flow_rwlock_unref(locks.rwlock);
    return status;
}
