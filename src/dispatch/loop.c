/* The loop's atomics are relaxed here: see loop.h. */
#include "dispatch/loop.h"
#include "dispatch/unconfined.h"
#include "platform/clock.h"
#include "platform/park.h"
#include "platform/random.h"

enum { AWAKE, PARKED, POLLING };
enum { TIMERS_PER_LOCK = 64, SHUFFLE_WINDOW = 64, STEPS_PER_GLANCE = 64 };

static FLOW_THREAD_LOCAL flow_loop_t *current;

flow_loop_t *flow_loop_current(void)
{
    return current;
}

uint64_t flow_draw(void)
{
    static FLOW_THREAD_LOCAL uint64_t draws;
    return current && current->virtual_time ? flow_random_bits(current->shuffle, current->draws++)
                                            : flow_random_bits(0, draws++);
}

static bool has_mail(flow_loop_t *loop)
{
    return atomic_load_explicit(&loop->has_mail, memory_order_relaxed);
}

static flow_duration_t next_due(flow_loop_t *loop)
{
    return atomic_load_explicit(&loop->next_due, memory_order_relaxed);
}

/* ---- Filling the queue ----------------------------------------------------------------------- */

/* Other dispatchers get theirs between tasks, since they may run them on the spot. */
static void sort_woken(flow_loop_t *loop, flow_tasks_t *woken)
{
    for (flow_task_t *task; (task = flow_tasks_pop(woken));)
        flow_tasks_push(task->dispatcher == &loop->dispatcher ? &loop->ready : &loop->passing,
                        task);
}

static void fire_due_timers(flow_loop_t *loop)
{
    flow_duration_t now = flow_clock_now();
    for (bool more = true, resumes; more;) {
        flow_tasks_t woken = {0};
        flow_spin_lock(&loop->lock);
        for (int fired = 0; more && fired < TIMERS_PER_LOCK; fired++)
            more = flow_loop_fire_locked(loop, now, &woken, &resumes);
        flow_spin_unlock(&loop->lock);
        sort_woken(loop, &woken);
    }
}

FLOW_OUTLINE void gather_slowly(flow_loop_t *loop)
{
    if (has_mail(loop)) {
        flow_spin_lock(&loop->lock);
        flow_tasks_append(&loop->ready, &loop->mail);
        atomic_store_explicit(&loop->has_mail, false, memory_order_relaxed);
        flow_spin_unlock(&loop->lock);
    }
    flow_duration_t due = next_due(loop);
    if (due != FLOW_FOREVER && !loop->virtual_time && flow_clock_reached(due))
        fire_due_timers(loop);
}

/* DISP-1: what has arrived or fallen due joins the queue whenever a task is taken or yields. */
static inline void gather(flow_loop_t *loop)
{
    if (FLOW_UNLIKELY(has_mail(loop) || next_due(loop) != FLOW_FOREVER))
        gather_slowly(loop);
}

static bool is_watching(flow_loop_t *loop)
{
    flow_watches_t *watches = flow_loop_watches(loop);
    return watches && flow_watches_pending(watches);
}

static void poll_descriptors(flow_loop_t *loop, flow_duration_t span)
{
    flow_tasks_t woken = {0};
    flow_watches_wait(flow_loop_watches(loop), span, &woken);
    sort_woken(loop, &woken);
}

/* A busy loop looks at its descriptors too, but spends only about a tenth of its time on that. */
FLOW_OUTLINE void glance(flow_loop_t *loop)
{
    if (loop->watchdog)
        loop->watchdog(loop, false);
    if (!is_watching(loop))
        return;
    flow_duration_t start = flow_clock_now();
    if (start < loop->next_glance)
        return;
    poll_descriptors(loop, 0);
    flow_duration_t pause = 10 * (flow_clock_now() - start);
    loop->next_glance = start + (pause < FLOW_MS(10) ? pause : FLOW_MS(10));
}

void flow_loop_unlock_and_wake(flow_loop_t *loop, flow_duration_t moment)
{
    atomic_uint *sleep = &loop->sleep;
    unsigned how = atomic_load_explicit(sleep, memory_order_relaxed);
    if (how == AWAKE || moment >= loop->sleeps_until) {
        flow_spin_unlock(&loop->lock);
        return;
    }
    atomic_store_explicit(sleep, AWAKE, memory_order_relaxed);
    if (how == PARKED) {
        flow_spin_unlock(&loop->lock);
        flow_unpark(sleep);
        return;
    }
    atomic_fetch_add_explicit(&loop->nudgers, 1, memory_order_relaxed);
    flow_spin_unlock(&loop->lock);
    flow_poller_nudge(flow_watches_poller(flow_loop_watches(loop)));
    /* Release: flow_loop_destroy() closes the poller only after the nudge. */
    atomic_fetch_sub_explicit(&loop->nudgers, 1, memory_order_release);
}

FLOW_OUTLINE void post(flow_loop_t *loop, flow_task_t *task)
{
    flow_spin_lock(&loop->lock);
    flow_tasks_push(&loop->mail, task);
    atomic_store_explicit(&loop->has_mail, true, memory_order_relaxed);
    flow_loop_unlock_and_wake(loop, 0);
}

FLOW_OUTLINE void gather_and_queue(flow_loop_t *loop, flow_task_t *task)
{
    gather(loop);
    flow_tasks_push(&loop->ready, task);
}

static void dispatch(flow_dispatcher_t *dispatcher, flow_task_t *task, bool yielding)
{
    flow_loop_t *loop = FLOW_CONTAINER(dispatcher, flow_loop_t, dispatcher);
    if (FLOW_UNLIKELY(loop != current)) {
        post(loop, task);
        return;
    }
    /* Mail may have been sent before whatever caused this. Timers are not worth a clock reading. */
    if (FLOW_UNLIKELY(yielding || has_mail(loop)))
        gather_and_queue(loop, task);
    else
        flow_tasks_push(&loop->ready, task);
}

/* ---- Running --------------------------------------------------------------------------------- */

/* How every step begins. True if that was the whole of it. */
static inline bool begin_step(flow_loop_t *loop)
{
    if (FLOW_UNLIKELY(++loop->steps % STEPS_PER_GLANCE == 0))
        glance(loop);
    gather(loop);
    if (FLOW_LIKELY(!loop->passing.first))
        return false;
    flow_dispatch(flow_tasks_pop(&loop->passing));
    return true;
}

static inline bool step_real(flow_loop_t *loop)
{
    if (begin_step(loop))
        return true;
    flow_task_t *task = flow_tasks_pop(&loop->ready);
    if (!task)
        return false;
    task->run(task);
    return true;
}

/* Takes one of the first ready tasks, of which there is at least one. */
static flow_task_t *take_shuffled(flow_loop_t *loop)
{
    uint64_t count = 1;
    for (flow_task_t *task = loop->ready.first; task->next && count < SHUFFLE_WINDOW; count++)
        task = task->next;
    flow_tasks_t passed = {0};
    for (uint64_t skip = flow_draw() % count; skip; skip--)
        flow_tasks_push(&passed, flow_tasks_pop(&loop->ready));
    flow_task_t *chosen = flow_tasks_pop(&loop->ready);
    flow_tasks_append(&passed, &loop->ready);
    loop->ready = passed;
    return chosen;
}

static bool fire_virtual_timer(flow_loop_t *loop, flow_duration_t limit)
{
    flow_tasks_t woken = {0};
    bool resumes = false;
    flow_spin_lock(&loop->lock);
    bool fired = flow_loop_fire_locked(loop, limit, &woken, &resumes);
    flow_spin_unlock(&loop->lock);
    for (flow_task_t *task; (task = flow_tasks_pop(&woken));) {
        /* VT-2, unless sleepers that wake together are to be shuffled too. */
        if (resumes && task->dispatcher == &loop->dispatcher && !loop->shuffle)
            task->run(task);
        else
            flow_dispatch(task);
    }
    return fired;
}

/* VT-1: one event that is due by `limit`, which is not in the past. A timer that is due now was
 * started at an earlier time, and so before any ready task was dispatched. */
static bool step_virtual(flow_loop_t *loop, flow_duration_t limit)
{
    /* The clock does not jump past a descriptor that is ready. */
    if (!loop->ready.first && is_watching(loop))
        poll_descriptors(loop, 0);
    if (begin_step(loop))
        return true;
    if (!loop->ready.first)
        return fire_virtual_timer(loop, limit);
    flow_duration_t now = flow_dispatcher_now(&loop->dispatcher);
    if (next_due(loop) <= now && fire_virtual_timer(loop, now))
        return true;
    flow_task_t *task = loop->shuffle ? take_shuffled(loop) : flow_tasks_pop(&loop->ready);
    task->run(task);
    return true;
}

/* Tells wakers how the loop sleeps, and returns that: AWAKE if there is work after all. */
static unsigned announce_sleep(flow_loop_t *loop)
{
    flow_spin_lock(&loop->lock);
    bool idle = !loop->ready.first && !loop->mail.first &&
                (!loop->virtual_time || flow_wheel_is_empty(&loop->timers));
    unsigned how = !idle ? AWAKE : flow_loop_watches(loop) ? POLLING : PARKED;
    loop->sleeps_until = next_due(loop);
    atomic_store_explicit(&loop->sleep, how, memory_order_relaxed);
    flow_spin_unlock(&loop->lock);
    return how;
}

/* Without the lock: a waker that misses this only makes a needless call. */
static void announce_waking(flow_loop_t *loop)
{
    atomic_store_explicit(&loop->sleep, AWAKE, memory_order_relaxed);
}

static void wait_for_work(flow_loop_t *loop)
{
    bool watching = is_watching(loop);
    for (flow_vigil_t vigil = {0}; !watching && flow_linger(&vigil, 0);)
        if (has_mail(loop))
            return;
    flow_duration_t until = FLOW_FOREVER;
    if (loop->watchdog)
        until = loop->watchdog(loop, !watching && next_due(loop) == FLOW_FOREVER);
    unsigned how = announce_sleep(loop);
    if (loop->sleeps_until < until)
        until = loop->sleeps_until;
    if (how == PARKED)
        flow_park(&loop->sleep, PARKED, until);
    else if (how == POLLING)
        poll_descriptors(loop, flow_clock_until(until));
    announce_waking(loop);
}

/* What a thread was doing before it began to run a loop. */
typedef struct {
    flow_loop_t *loop;
    flow_tasks_t *unconfined;
} outer_t;

static outer_t enter(flow_loop_t *loop)
{
    outer_t outer = {current, flow_unconfined_pause()};
    current = loop;
    return outer;
}

static void leave(outer_t outer)
{
    flow_dispatch_all(&current->passing);
    current = outer.loop;
    flow_unconfined_resume(outer.unconfined);
}

void flow_loop_run(flow_loop_t *loop, const bool *done)
{
    outer_t outer = enter(loop);
    while (loop->virtual_time && !*done)
        if (!step_virtual(loop, FLOW_FOREVER))
            wait_for_work(loop);
    while (!*done)
        if (FLOW_UNLIKELY(!step_real(loop)))
            wait_for_work(loop);
    leave(outer);
}

/* By what wakers were told, which may be earlier than the next timer is by now. */
flow_duration_t flow_loop_patience(flow_loop_t *loop)
{
    bool awake = atomic_load_explicit(&loop->sleep, memory_order_relaxed) == AWAKE;
    return awake ? 0 : flow_clock_until(loop->sleeps_until);
}

void flow_loop_run_ready(flow_loop_t *loop, flow_duration_t span)
{
    outer_t outer = enter(loop);
    announce_waking(loop);
    poll_descriptors(loop, 0);
    flow_duration_t end = flow_clock_now() + span;
    while (step_real(loop) && flow_clock_now() < end)
        continue;
    leave(outer);
}

void flow_loop_leave_to_host(flow_loop_t *loop)
{
    if (announce_sleep(loop) == AWAKE)
        flow_poller_nudge(flow_watches_poller(flow_loop_watches(loop)));
}

/* ---- Moving a virtual clock by hand ---------------------------------------------------------- */

/* A task may move the clock too, even past `limit`. */
static void run_through(flow_loop_t *loop, flow_duration_t limit)
{
    outer_t outer = enter(loop);
    while (flow_dispatcher_now(&loop->dispatcher) <= limit && step_virtual(loop, limit))
        continue;
    leave(outer);
}

void flow_loop_run_current(flow_loop_t *loop)
{
    run_through(loop, flow_dispatcher_now(&loop->dispatcher));
}

void flow_loop_advance_by(flow_loop_t *loop, flow_duration_t span)
{
    flow_duration_t end = flow_time_add(flow_dispatcher_now(&loop->dispatcher), span);
    run_through(loop, end - 1);
    flow_spin_lock(&loop->lock);
    if (flow_dispatcher_now(&loop->dispatcher) < end)
        atomic_store_explicit(&loop->virtual_now, end, memory_order_relaxed);
    flow_spin_unlock(&loop->lock);
}

bool flow_loop_is_idle(flow_loop_t *loop)
{
    flow_spin_lock(&loop->lock);
    bool idle = !loop->ready.first && !loop->mail.first && flow_wheel_is_empty(&loop->timers);
    flow_spin_unlock(&loop->lock);
    return idle && !is_watching(loop);
}

static bool has_foreground_work(flow_loop_t *loop)
{
    flow_spin_lock(&loop->lock);
    bool has =
        loop->ready.first || loop->passing.first || loop->mail.first || loop->foreground_timers;
    flow_spin_unlock(&loop->lock);
    return has;
}

void flow_loop_advance_until_idle(flow_loop_t *loop)
{
    outer_t outer = enter(loop);
    while (has_foreground_work(loop))
        step_virtual(loop, FLOW_FOREVER);
    leave(outer);
}

/* ---- Life ------------------------------------------------------------------------------------ */

void flow_loop_init(flow_loop_t *loop, bool virtual_time)
{
    static const flow_dispatcher_ops_t ops = {.dispatch = dispatch};
    memset(loop, 0, offsetof(flow_loop_t, timers));
    loop->dispatcher =
        (flow_dispatcher_t){.ops = &ops, .name = virtual_time ? "test" : "loop", .loop = loop};
    loop->virtual_time = virtual_time;
    atomic_init(&loop->next_due, FLOW_FOREVER);
    flow_wheel_init(&loop->timers);
}

void flow_loop_destroy(flow_loop_t *loop)
{
    /* Waits for a thread that is still inside. */
    flow_spin_lock(&loop->lock);
    flow_spin_unlock(&loop->lock);
    /* Acquire: pairs with the release after each nudge. */
    for (unsigned round = 0; atomic_load_explicit(&loop->nudgers, memory_order_acquire);)
        flow_back_off(&round);
    flow_watches_t *watches = flow_loop_watches(loop);
    if (watches)
        flow_watches_free(watches);
}
