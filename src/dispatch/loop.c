/* The loop's atomics are relaxed here: see loop.h. */
#include "dispatch/loop.h"
#include "dispatch/unconfined.h"
#include "platform/clock.h"
#include "platform/park.h"

enum { AWAKE, PARKED };
enum { TIMERS_PER_LOCK = 64, SHUFFLE_WINDOW = 64 };

static FLOW_THREAD_LOCAL flow_loop_t *current;

flow_loop_t *flow_loop_current(void)
{
    return current;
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

__attribute__((noinline)) static void gather_slowly(flow_loop_t *loop)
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

/* DISP-1: what has arrived or fallen due joins the queue whenever a task is added or taken. */
static inline void gather(flow_loop_t *loop)
{
    if (FLOW_UNLIKELY(has_mail(loop) || next_due(loop) != FLOW_FOREVER))
        gather_slowly(loop);
}

void flow_loop_unlock_and_wake(flow_loop_t *loop, flow_duration_t moment)
{
    atomic_uint *sleep = &loop->sleep;
    bool wake =
        atomic_load_explicit(sleep, memory_order_relaxed) != AWAKE && moment < loop->sleeps_until;
    if (wake)
        atomic_store_explicit(sleep, AWAKE, memory_order_relaxed);
    flow_spin_unlock(&loop->lock);
    if (wake)
        flow_unpark(sleep);
}

__attribute__((noinline)) static void post(flow_loop_t *loop, flow_task_t *task)
{
    flow_spin_lock(&loop->lock);
    flow_tasks_push(&loop->mail, task);
    atomic_store_explicit(&loop->has_mail, true, memory_order_relaxed);
    flow_loop_unlock_and_wake(loop, 0);
}

static void dispatch(flow_dispatcher_t *dispatcher, flow_task_t *task, bool yielding)
{
    (void)yielding;
    flow_loop_t *loop = FLOW_CONTAINER(dispatcher, flow_loop_t, dispatcher);
    if (FLOW_UNLIKELY(loop != current)) {
        post(loop, task);
        return;
    }
    gather(loop);
    flow_tasks_push(&loop->ready, task);
}

/* ---- Running --------------------------------------------------------------------------------- */

static inline bool step_real(flow_loop_t *loop)
{
    gather(loop);
    if (FLOW_UNLIKELY(loop->passing.first)) {
        flow_dispatch(flow_tasks_pop(&loop->passing));
        return true;
    }
    flow_task_t *task = flow_tasks_pop(&loop->ready);
    if (!task)
        return false;
    task->run(task);
    return true;
}

/* Takes one of the first ready tasks, of which there is at least one. */
static flow_task_t *take_shuffled(flow_loop_t *loop)
{
    loop->shuffle ^= loop->shuffle << 13; /* xorshift, which never reaches 0 */
    loop->shuffle ^= loop->shuffle >> 7;
    loop->shuffle ^= loop->shuffle << 17;
    uint64_t count = 1;
    for (flow_task_t *task = loop->ready.first; task->next && count < SHUFFLE_WINDOW; count++)
        task = task->next;
    flow_tasks_t passed = {0};
    for (uint64_t skip = (loop->shuffle * UINT64_C(0x9e3779b97f4a7c15) >> 32) % count; skip; skip--)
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
    gather(loop);
    if (!loop->ready.first)
        return fire_virtual_timer(loop, limit);
    flow_duration_t now = flow_dispatcher_now(&loop->dispatcher);
    if (next_due(loop) <= now && fire_virtual_timer(loop, now))
        return true;
    flow_task_t *task = loop->shuffle ? take_shuffled(loop) : flow_tasks_pop(&loop->ready);
    task->run(task);
    return true;
}

static void wait_for_work(flow_loop_t *loop)
{
    if (loop->on_idle && next_due(loop) == FLOW_FOREVER && loop->on_idle(loop))
        return;
    for (unsigned round = 0; flow_linger(&round);)
        if (has_mail(loop))
            return;
    flow_spin_lock(&loop->lock);
    flow_duration_t until = loop->sleeps_until = next_due(loop);
    bool idle = !loop->mail.first && (!loop->virtual_time || flow_wheel_is_empty(&loop->timers));
    if (idle)
        atomic_store_explicit(&loop->sleep, PARKED, memory_order_relaxed);
    flow_spin_unlock(&loop->lock);
    if (!idle)
        return;
    flow_park(&loop->sleep, PARKED, until);
    /* Without the lock: a waker that misses this only makes a needless call. */
    atomic_store_explicit(&loop->sleep, AWAKE, memory_order_relaxed);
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
    while (!*done)
        if (!(loop->virtual_time ? step_virtual(loop, FLOW_FOREVER) : step_real(loop)))
            wait_for_work(loop);
    leave(outer);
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

static bool has_foreground_work(flow_loop_t *loop)
{
    flow_spin_lock(&loop->lock);
    bool has = loop->ready.first || loop->mail.first || loop->foreground_timers;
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
}
