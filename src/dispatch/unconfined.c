#include "dispatch/unconfined.h"

/* While this thread runs an unconfined task: those that come after it. */
static FLOW_THREAD_LOCAL flow_tasks_t *waiting;

static void drain(void)
{
    for (flow_task_t *task; (task = flow_tasks_pop(waiting));)
        task->run(task);
    waiting = NULL;
}

static void dispatch(flow_dispatcher_t *dispatcher, flow_task_t *task, bool yielding)
{
    (void)dispatcher, (void)yielding;
    if (waiting) {
        flow_tasks_push(waiting, task);
        return;
    }
    flow_tasks_t queue = {0};
    flow_tasks_push(&queue, task);
    waiting = &queue;
    drain();
}

static const flow_dispatcher_ops_t ops = {.dispatch = dispatch};

flow_dispatcher_t *flow_dispatcher_unconfined(void)
{
    static flow_dispatcher_t unconfined = {.ops = &ops, .name = "unconfined"};
    return &unconfined;
}

void flow_unconfined_init(flow_dispatcher_t *dispatcher, flow_loop_t *loop)
{
    *dispatcher = *flow_dispatcher_unconfined();
    dispatcher->loop = loop;
}

bool flow_is_unconfined(const flow_dispatcher_t *dispatcher)
{
    return dispatcher->ops == &ops;
}

flow_tasks_t *flow_unconfined_pause(void)
{
    flow_tasks_t *paused = waiting;
    if (paused)
        drain();
    return paused;
}

void flow_unconfined_resume(flow_tasks_t *paused)
{
    waiting = paused;
}
