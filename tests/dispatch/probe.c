#include "probe.h"
#include <poll.h>
#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t arrived = PTHREAD_COND_INITIALIZER;
static int arrivals;

static void run(flow_task_t *task)
{
    probe_t *probe = FLOW_CONTAINER(task, probe_t, task);
    flow_timer_stop(&probe->timer);
    flow_watch_stop(&probe->watch);
    probe->action(probe);
}

static void on_time(flow_timer_t *timer, flow_tasks_t *woken)
{
    flow_tasks_push(woken, &FLOW_CONTAINER(timer, probe_t, timer)->task);
}

static void on_ready(flow_watch_t *watch, flow_tasks_t *woken)
{
    flow_tasks_push(woken, &FLOW_CONTAINER(watch, probe_t, watch)->task);
}

static void set_up(probe_t *probe, flow_dispatcher_t *dispatcher, probe_action_t *action)
{
    flow_status_t status = flow_dispatcher_prepare(dispatcher);
    if (status != FLOW_OK)
        ck_assert_ok(status);
    *probe = (probe_t){.task = {.run = run, .dispatcher = dispatcher},
                       .timer.fire = on_time,
                       .watch.fire = on_ready,
                       .action = action,
                       .number = probe->number};
}

void probe_post(probe_t *probe, flow_dispatcher_t *dispatcher, probe_action_t *action)
{
    set_up(probe, dispatcher, action);
    flow_dispatch(&probe->task);
}

void probe_after(probe_t *probe, flow_dispatcher_t *dispatcher, flow_duration_t span,
                 probe_action_t *action)
{
    set_up(probe, dispatcher, action);
    ck_assert_ok(flow_timer_start(&probe->timer, dispatcher, span));
}

flow_status_t probe_watch(probe_t *probe, flow_dispatcher_t *dispatcher, int fd,
                          flow_poll_direction_t direction, probe_action_t *action)
{
    set_up(probe, dispatcher, action);
    return flow_watch_start(&probe->watch, dispatcher, fd, direction);
}

void probe_trace(probe_t *probe)
{
    trace("%d", probe->number);
}

void probe_arrive(probe_t *probe)
{
    (void)probe;
    pthread_mutex_lock(&mutex);
    arrivals++;
    pthread_cond_broadcast(&arrived);
    pthread_mutex_unlock(&mutex);
}

int probe_arrivals(void)
{
    pthread_mutex_lock(&mutex);
    int count = arrivals;
    pthread_mutex_unlock(&mutex);
    return count;
}

void probe_await(int count, flow_dispatcher_t *hosted)
{
    while (hosted && probe_arrivals() < count) {
        struct pollfd host = {.fd = flow_dispatcher_fd(hosted), .events = POLLIN};
        poll(&host, 1, flow_dispatcher_timeout_ms(hosted));
        ck_assert_ok(flow_dispatcher_step(hosted));
    }
    pthread_mutex_lock(&mutex);
    while (arrivals < count)
        pthread_cond_wait(&arrived, &mutex);
    pthread_mutex_unlock(&mutex);
}
