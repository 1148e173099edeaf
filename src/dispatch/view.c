#include "dispatch/view.h"

enum { TASKS_PER_TURN = 16 };

static void unlock_and_recruit(flow_view_t *view, bool yielding)
{
    bool recruit = view->tasks.first && view->running < view->limit && !view->runner_queued;
    view->runner_queued |= recruit;
    flow_spin_unlock(&view->lock);
    /* The view lasts while its runner counts as queued. */
    if (recruit)
        view->runner.dispatcher->ops->dispatch(view->runner.dispatcher, &view->runner, yielding);
}

static void run(flow_task_t *runner)
{
    flow_view_t *view = FLOW_CONTAINER(runner, flow_view_t, runner);
    flow_spin_lock(&view->lock);
    view->runner_queued = false;
    view->running++;
    for (int ran = 0; ran < TASKS_PER_TURN && view->tasks.first; ran++) {
        flow_task_t *task = flow_tasks_pop(&view->tasks);
        unlock_and_recruit(view, false);
        task->run(task);
        flow_spin_lock(&view->lock);
    }
    view->running--;
    unlock_and_recruit(view, true);
}

void flow_view_dispatch(flow_dispatcher_t *dispatcher, flow_task_t *task, bool yielding)
{
    (void)yielding;
    flow_view_t *view = FLOW_CONTAINER(dispatcher, flow_view_t, dispatcher);
    flow_spin_lock(&view->lock);
    flow_tasks_push(&view->tasks, task);
    unlock_and_recruit(view, false);
}

void flow_view_init(flow_view_t *view, flow_dispatcher_t *base, size_t limit)
{
    memset(&view->runner, 0, sizeof *view - offsetof(flow_view_t, runner));
    view->runner = (flow_task_t){.run = run, .dispatcher = base};
    view->limit = limit;
}
