/* Shared flows and states, with emitters and subscribers on different threads. */
#include "explore/scenario.h"

enum { EMITTERS = 2, SUBSCRIBERS = 3, MOST_EACH = 4, MOST_VALUES = EMITTERS * MOST_EACH };

typedef struct {
    flow_job_t *job;
    bool leaves;
    unsigned began; /* how many emits had begun when it had subscribed */
    unsigned count, values[MOST_VALUES + 1];
} subscriber_t;

static flow_shared_t *shared;
static flow_state_t *state;
static subscriber_t subscribers[SUBSCRIBERS];

/* An item's value is its place among the emits' beginnings. */
static unsigned emits;
static struct {
    bool succeeded;
    unsigned ended; /* how many emits had begun by its end */
} emitted[MOST_VALUES + 1];

/* ---- Subscribers ----------------------------------------------------------------------------- */

FLOW_FN(note_subscription, (subscriber_t *subscriber), ())
{
    self->subscriber->began = emits;
}
FLOW_END

FLOW_FN(subscribe, (subscriber_t *subscriber, flow_t *flow), (token_t item))
{
    FLOW_COLLECT(flow_on_subscription(
                     self->flow, FLOW_BLOCK(note_subscription, .subscriber = self->subscriber)),
                 &self->item) {
        EXPECT(self->subscriber->count <= MOST_VALUES);
        self->subscriber->values[self->subscriber->count++] = self->item.value;
        if (self->subscriber->leaves && sim_random(3) == 0)
            break;
        if (sim_random(3) == 0)
            FLOW_AWAIT(flow_yield(co));
    }
}
FLOW_END

static unsigned place_of(const subscriber_t *subscriber, unsigned value)
{
    unsigned place = 0;
    while (place < subscriber->count && subscriber->values[place] != value)
        place++;
    return place;
}

/* ---- Emitters -------------------------------------------------------------------------------- */

static void end_emit(unsigned value, flow_status_t status)
{
    EXPECT(status == FLOW_OK || status == FLOW_EFULL || status == FLOW_ETIMEOUT);
    emitted[value].succeeded = status == FLOW_OK;
    emitted[value].ended = emits;
}

FLOW_FN(emit_some, (), (unsigned left, unsigned value, token_t item, flow_status_t status))
{
    for (self->left = 1 + sim_random(MOST_EACH); self->left > 0; self->left--) {
        self->item = token_new(self->value = ++emits);
        FLOW_CATCHING(&self->status) {
            FLOW_WITH_TIMEOUT(sim_random(3) ? FLOW_FOREVER : sim_random_span()) {
                FLOW_SHARED_EMIT(shared, &self->item);
            }
        }
        token_drop(&self->item);
        end_emit(self->value, self->status);
    }
}
FLOW_END

FLOW_MAP(increment, token_t, token_t)
{
    *out = token_new(item->value + 1);
    return FLOW_OK;
}

static void *emit_from_thread(void *unused)
{
    for (unsigned left = 1 + sim_random(MOST_EACH); left > 0; left--) {
        unsigned value = ++emits;
        token_t item = token_new(value);
        flow_duration_t limit = sim_random(2) ? FLOW_FOREVER : sim_random_span();
        end_emit(value, state           ? flow_state_update(state, &increment, NULL)
                        : sim_random(3) ? flow_shared_emit_blocking(shared, FLOW_SLOT(&item), limit)
                                        : flow_shared_try_emit(shared, FLOW_SLOT(&item)));
        token_drop(&item);
    }
    return unused;
}

/* ---- The rules ------------------------------------------------------------------------------- */

/* Each subscriber sees part of one order, which agrees with that of emits that did not overlap. */
static void check_shared(const subscriber_t *subscriber, bool buffered, bool may_lose)
{
    for (unsigned i = 0; i < subscriber->count; i++) {
        unsigned later = subscriber->values[i];
        /* Without a buffer, an emit may give up after some have taken its item. */
        EXPECT(emitted[later].succeeded || !buffered);
        EXPECT(place_of(subscriber, later) == i);
        for (unsigned j = 0; j < i; j++) {
            unsigned earlier = subscriber->values[j];
            EXPECT(emitted[later].ended >= earlier);
            EXPECT(place_of(subscribers, earlier) == subscribers->count ||
                   place_of(subscribers, earlier) < place_of(subscribers, later));
        }
    }
    for (unsigned value = subscriber->began + 1; value <= emits; value++)
        if (emitted[value].succeeded && !may_lose && !subscriber->leaves &&
            place_of(subscriber, value) == subscriber->count)
            sim_fail("a subscriber missed item %u", value);
}

/* No update is lost, and no subscriber is left with a stale value. */
static void check_state(const subscriber_t *subscriber)
{
    for (unsigned i = 1; i < subscriber->count; i++)
        EXPECT(subscriber->values[i - 1] < subscriber->values[i]);
    EXPECT(subscriber->leaves ||
           (subscriber->count && subscriber->values[subscriber->count - 1] == emits));
}

void explore_hot(void)
{
    flow_overflow_t overflow = any_overflow();
    bool may_lose = overflow != FLOW_OVERFLOW_SUSPEND;
    size_t replay = sim_random(3), extra = may_lose + sim_random(2);
    if (sim_random(3) == 0) {
        token_t initial = token_new(0);
        state = flow_state_new(FLOW_TYPE(token_t), FLOW_SLOT(&initial), NULL);
    } else {
        shared = flow_shared_new(FLOW_TYPE(token_t),
                                 FLOW_OPTIONS(flow_shared_options_t, .replay = replay,
                                              .extra = extra, .overflow = overflow));
    }
    subscriber_t *const end = subscribers + 1 + sim_random(SUBSCRIBERS);
    for (subscriber_t *subscriber = subscribers; subscriber < end; subscriber++) {
        subscriber->leaves = sim_random(3) == 0;
        flow_t *flow = state ? flow_from_state(state) : flow_from_shared(shared);
        subscriber->job = launch_on(any_dispatcher(),
                                    FLOW_BLOCK(subscribe, .subscriber = subscriber, .flow = flow));
    }
    pthread_t threads[EMITTERS] = {0};
    flow_job_t *jobs[EMITTERS] = {0};
    for (size_t i = 0; i < EMITTERS; i++) {
        if (shared && sim_random(2))
            jobs[i] = launch_on(any_dispatcher(), FLOW_BLOCK(emit_some));
        else
            sim_create(&threads[i], NULL, emit_from_thread, NULL);
    }
    for (subscriber_t *subscriber = subscribers; subscriber < end; subscriber++) {
        if (subscriber->leaves && sim_random(2)) {
            sim_sleep(sim_random_span());
            flow_job_cancel(subscriber->job);
        }
    }
    /* The check comes before the close, which would make up for a lost wake-up. */
    sim_settle();
    for (subscriber_t *subscriber = subscribers; subscriber < end; subscriber++) {
        if (state)
            check_state(subscriber);
        else
            check_shared(subscriber, replay + extra > 0, may_lose);
    }
    for (size_t i = 0; i < EMITTERS; i++) {
        if (jobs[i])
            await_and_unref(jobs[i]);
        else
            sim_join(threads[i], NULL);
    }
    EXPECT_OK(state ? flow_state_close(state, FLOW_OK) : flow_shared_close(shared, FLOW_OK));
    flow_state_unref(state);
    flow_shared_unref(shared);
    for (subscriber_t *subscriber = subscribers; subscriber < end; subscriber++) {
        flow_status_t status = flow_job_await_blocking(subscriber->job, (flow_slot_t){0});
        EXPECT(status == FLOW_OK || (status == FLOW_EABORTED && subscriber->leaves));
        flow_job_unref(subscriber->job);
    }
}
