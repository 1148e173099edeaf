/* The loop's atomics are relaxed here: see loop.h. */
#include "dispatch/loop.h"
#include "platform/clock.h"

flow_duration_t flow_dispatcher_now(const flow_dispatcher_t *dispatcher)
{
    flow_loop_t *loop = dispatcher->loop;
    if (loop && loop->virtual_time)
        return atomic_load_explicit(&loop->virtual_now, memory_order_relaxed);
    return flow_clock_now();
}

static void note_next_due(flow_loop_t *loop)
{
    atomic_store_explicit(&loop->next_due, flow_wheel_next(&loop->timers), memory_order_relaxed);
}

flow_status_t flow_timer_start(flow_timer_t *timer, flow_dispatcher_t *dispatcher,
                               flow_duration_t after)
{
    flow_loop_t *loop;
    flow_status_t status = flow_loop_of(dispatcher, &loop);
    if (status != FLOW_OK)
        return status;
    flow_duration_t now = flow_dispatcher_now(dispatcher);
    timer->loop = loop;
    timer->alarm.due = flow_time_add(now, after);
    flow_spin_lock(&loop->lock);
    if (flow_wheel_is_empty(&loop->timers))
        loop->timers.base = now; /* spares the timer the levels above its own span */
    flow_wheel_add(&loop->timers, &timer->alarm);
    loop->foreground_timers += !timer->background;
    note_next_due(loop);
    flow_loop_unlock_and_wake(loop, loop->virtual_time ? 0 : timer->alarm.due);
    return FLOW_OK;
}

void flow_timer_stop(flow_timer_t *timer)
{
    flow_loop_t *loop = timer->loop;
    if (!loop)
        return;
    flow_spin_lock(&loop->lock);
    if (flow_is_linked(&timer->alarm.link)) {
        flow_wheel_remove(&loop->timers, &timer->alarm);
        loop->foreground_timers -= !timer->background;
        note_next_due(loop);
    }
    flow_spin_unlock(&loop->lock);
    timer->loop = NULL;
}

bool flow_loop_fire_locked(flow_loop_t *loop, flow_duration_t limit, flow_tasks_t *woken,
                           bool *resumes)
{
    flow_alarm_t *alarm = flow_wheel_take(&loop->timers, limit);
    note_next_due(loop);
    if (!alarm)
        return false;
    if (loop->virtual_time && alarm->due > flow_dispatcher_now(&loop->dispatcher))
        atomic_store_explicit(&loop->virtual_now, alarm->due, memory_order_relaxed);
    flow_timer_t *timer = FLOW_CONTAINER(alarm, flow_timer_t, alarm);
    loop->foreground_timers -= !timer->background;
    *resumes = timer->resumes;
    timer->fire(timer, woken);
    return true;
}
