/* Two to four actors, threads or coroutines, make random calls. When all have finished or wait, the
 * first thread frees those that wait and takes what is left, and the model judges the history. */
#include "explore/calls.h"
#include <limits.h>

enum { MOST_RANDOM_CALLS = 4, MOST_STREAMED_CALLS = 20 };

/* The verbs of a family, each as often as it is to be drawn. */
typedef struct {
    const verb_t *verbs;
    unsigned verb_count;
    unsigned channels;
    unsigned select_percent;
    bool has_job, has_lock;
    bool streams; /* actors make many calls, and most keep to one end of the channel */
} family_t;

#define VERBS(...) (const verb_t[]){__VA_ARGS__}, sizeof((verb_t[]){__VA_ARGS__}) / sizeof(verb_t)

static stage_t stage;
static const family_t *family;
static unsigned actor_count;

static call_t *next_call(unsigned actor)
{
    record_t *record = &stage.history.actors[actor];
    EXPECT(record->count < MOST_CALLS);
    return &record->calls[record->count];
}

/* ---- Drawing calls --------------------------------------------------------------------------- */

static case_t draw_case(unsigned actor, verb_t last)
{
    case_t what = {.count = 1};
    do
        what.verb = family->verbs[sim_random(family->verb_count)];
    while (what.verb > last || (family->streams && what.verb > RECEIVE && sim_random(8)));
    if (family->streams && what.verb <= RECEIVE)
        what.verb = actor % 2 ? SEND : RECEIVE;
    if (what.verb == CANCEL_ACTOR)
        what.object = 1 + sim_random(actor_count);
    else
        what.object = sim_random(stage.rwlock ? 2 : family->channels);
    if (what.verb == CLOSE)
        what.count = sim_random(2);
    return what;
}

static void draw_call(unsigned actor)
{
    call_t *call = next_call(actor);
    *call = (call_t){.cases = {draw_case(actor, SETTLE)}, .case_count = 1};
    verb_t verb = call->cases[0].verb;
    bool suspends = stage.coroutines[actor];
    if (verb > ACQUIRE || (verb == ACQUIRE && !suspends))
        return;
    call->limit = sim_random(2) ? FLOW_FOREVER : sim_random(2) ? sim_random_span() : 0;
    call->selects = sim_random(100) < family->select_percent;
    if (call->selects) {
        for (unsigned more = sim_random(MOST_CASES); more > 0; more--)
            call->cases[call->case_count++] = draw_case(actor, AWAIT);
        call->unbiased = suspends && call->limit > 0 && sim_random(3) == 0;
    } else if (verb == AWAIT) {
        call->limit = suspends || call->limit == 0 ? call->limit : FLOW_FOREVER;
    } else if (call->limit > 0 ? suspends && verb != ACQUIRE : verb <= RECEIVE) {
        call->cases[0].count = sim_random(3) ? 1 : 1 + sim_random(MOST_ITEMS);
    }
}

static unsigned draw_call_count(void)
{
    return 1 + sim_random(family->streams ? MOST_STREAMED_CALLS : MOST_RANDOM_CALLS);
}

static void *thread_actor(void *record)
{
    unsigned actor = (unsigned)((record_t *)record - stage.history.actors);
    for (unsigned left = draw_call_count(); left > 0; left--) {
        draw_call(actor);
        call_blocking(&stage, actor);
    }
    return NULL;
}

FLOW_FN(coroutine_actor, (unsigned actor), (unsigned left))
{
    for (self->left = draw_call_count(); self->left > 0; self->left--) {
        draw_call(self->actor);
        FLOW_CALL(call_suspending, .stage = &stage, .actor = self->actor);
    }
}
FLOW_END

/* ---- The first thread ------------------------------------------------------------------------ */

static flow_status_t direct(verb_t verb, unsigned object)
{
    call_t *call = next_call(0);
    *call =
        (call_t){.cases = {{verb, object, .count = verb == RECEIVE ? MOST_ITEMS : verb != CLOSE}},
                 .case_count = 1};
    call_blocking(&stage, 0);
    return call->selected.status;
}

static void make_lock(void)
{
    unsigned kind = sim_random(4);
    stage.history.permits = kind == 0 ? 1 : kind == 1 ? 1 + sim_random(3) : UINT8_MAX;
    if (kind == 0)
        stage.mutex = flow_mutex_new(NULL);
    else if (kind == 1)
        stage.semaphore = flow_semaphore_new(stage.history.permits, NULL);
    else
        stage.rwlock = flow_rwlock_new(NULL);
}

static void set_stage(void)
{
    for (unsigned actor = 0; actor < ACTORS; actor++) {
        record_t *record = &stage.history.actors[actor];
        record->doomed = record->cancelled = UINT_MAX;
    }
    for (unsigned i = 0; i < family->channels; i++) {
        const flow_type_t *type =
            ANY_OF(const flow_type_t *, FLOW_TYPE(token_t), FLOW_TYPE(plain_t), FLOW_TYPE(wide_t));
        flow_overflow_t overflow = stage.history.overflows[i] = any_overflow();
        stage.channels[i] = flow_channel_new(
            type, any_capacity(), FLOW_OPTIONS(flow_channel_options_t, .overflow = overflow));
        stage.history.capacities[i] = flow_channel_capacity(stage.channels[i]);
    }
    if (family->has_job)
        EXPECT_OK(flow_job_new(&stage.job, FLOW_TYPE(unique_t), NULL));
    if (family->has_lock)
        make_lock();
}

/* Afterwards no call can wait for long. */
static void wind_up(void)
{
    for (unsigned i = 0; i < family->channels; i++) {
        direct(sim_random(4) ? CLOSE : CANCEL_CHANNEL, i);
        while (direct(RECEIVE, i) == FLOW_OK)
            continue;
    }
    if (family->has_job)
        direct(COMPLETE + sim_random(3), 0);
    for (unsigned actor = 1; family->has_lock && actor <= actor_count; actor++)
        direct(CANCEL_ACTOR, actor);
}

static void clear_stage(void)
{
    for (unsigned writing = 0; family->has_lock && writing <= (stage.rwlock != NULL); writing++)
        while (direct(RELEASE, writing) == FLOW_OK)
            continue;
    for (unsigned i = 0; i < family->channels; i++)
        flow_channel_unref(stage.channels[i]);
    for (unsigned actor = 1; actor <= actor_count; actor++)
        flow_job_unref(stage.coroutines[actor]);
    flow_job_unref(stage.job);
    flow_mutex_unref(stage.mutex);
    flow_semaphore_unref(stage.semaphore);
    flow_rwlock_unref(stage.rwlock);
}

static void play(const family_t *chosen)
{
    family = chosen;
    actor_count = 2 + sim_random(ACTORS - 2);
    set_stage();
    for (unsigned actor = 1; actor <= actor_count; actor++)
        if (sim_random(family->has_lock ? 6 : 3))
            EXPECT_OK(flow_launch(flow_scope_global(), FLOW_BLOCK(coroutine_actor, .actor = actor),
                                  FLOW_OPTIONS(flow_launch_options_t, .start = FLOW_START_LAZY,
                                               .dispatcher = any_dispatcher(),
                                               .job = &stage.coroutines[actor])));
    pthread_t threads[ACTORS] = {0};
    for (unsigned actor = 1; actor <= actor_count; actor++) {
        if (stage.coroutines[actor])
            flow_job_start(stage.coroutines[actor]);
        else
            sim_create(&threads[actor], NULL, thread_actor, &stage.history.actors[actor]);
    }
    sim_settle();
    direct(SETTLE, 0);
    wind_up();
    sim_settle();
    for (unsigned actor = 1; actor <= actor_count; actor++) {
        if (!stage.coroutines[actor])
            sim_join(threads[actor], NULL);
        else if (!flow_job_is_completed(stage.coroutines[actor]))
            sim_fail("a hang: actor %u never ended", actor);
    }
    clear_stage();
    if (!history_is_linearizable(&stage.history)) {
        history_print(&stage.history);
        sim_fail("no order of these calls gives these results");
    }
}

void explore_channel(void)
{
    play(&(family_t){VERBS(SEND, SEND, SEND, SEND, SEND, SEND, SEND, SEND, RECEIVE, RECEIVE,
                           RECEIVE, RECEIVE, RECEIVE, RECEIVE, RECEIVE, RECEIVE, CLOSE,
                           CANCEL_CHANNEL, LENGTH, CANCEL_ACTOR, CANCEL_ACTOR),
                     .channels = 1});
}

void explore_stream(void)
{
    play(
        &(family_t){VERBS(SEND, SEND, SEND, RECEIVE, RECEIVE, RECEIVE, CLOSE, LENGTH, CANCEL_ACTOR),
                    .channels = 1, .select_percent = 10, .streams = true});
}

void explore_select(void)
{
    play(&(family_t){VERBS(SEND, SEND, SEND, SEND, SEND, SEND, SEND, SEND, RECEIVE, RECEIVE,
                           RECEIVE, RECEIVE, RECEIVE, RECEIVE, RECEIVE, RECEIVE, AWAIT, COMPLETE,
                           CLOSE, CANCEL_CHANNEL, CANCEL_ACTOR, CANCEL_ACTOR),
                     .channels = 2, .select_percent = 70, .has_job = true});
}

void explore_lock(void)
{
    play(&(family_t){
        VERBS(ACQUIRE, ACQUIRE, ACQUIRE, ACQUIRE, RELEASE, RELEASE, RELEASE, CANCEL_ACTOR),
        .has_lock = true});
}

void explore_deferred(void)
{
    play(&(family_t){VERBS(AWAIT, AWAIT, AWAIT, AWAIT, AWAIT, AWAIT, COMPLETE, COMPLETE, FAIL,
                           CANCEL_JOB, CANCEL_ACTOR),
                     .select_percent = 30, .has_job = true});
}
