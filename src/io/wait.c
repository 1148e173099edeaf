/* Suspends a coroutine on a watch. */
#include "core/context.h"
#include "core/frame.h"
#include "core/waiter.h"
#include "dispatch/watch.h"
#include <flow/descriptor.h>

typedef struct {
    flow_watch_t watch;
    flow_co_t *co;
} readiness_t;

static void on_ready(flow_watch_t *watch, flow_tasks_t *woken)
{
    flow_wait_claim(FLOW_CONTAINER(watch, readiness_t, watch)->co, FLOW_OK, woken);
}

static flow_status_t end_wait(flow_co_t *co, flow_frame_t *frame, void *self, flow_status_t result)
{
    (void)frame, (void)result;
    flow_watch_stop(&((readiness_t *)self)->watch);
    return co->woken_with;
}

static const flow_fn_t waiting_fn[FLOW_POLL_DIRECTIONS] = {
    [FLOW_POLL_READ] = FLOW_STEP_FN("flow_fd_wait_readable", readiness_t, end_wait),
    [FLOW_POLL_WRITE] = FLOW_STEP_FN("flow_fd_wait_writable", readiness_t, end_wait),
};

static FLOW_SUSPENDS wait_for(flow_co_t *co, int fd, flow_poll_direction_t direction)
{
    flow_frame_t *frame = flow_frame_push(co, &waiting_fn[direction]);
    if (!frame)
        return flow_op_of(flow_push_failure(co));
    readiness_t *readiness = frame->self;
    *readiness = (readiness_t){.watch.fire = on_ready, .co = co};
    flow_status_t status = FLOW_ECANCELLED;
    if (flow_wait_begin(co)) {
        status = flow_watch_start(&readiness->watch, co->task.dispatcher, fd, direction);
        if (status != FLOW_OK) {
            flow_tasks_t none = {0}; /* it is not parked */
            flow_wait_claim(co, status, &none);
        }
        status = flow_wait_commit(co);
    }
    return flow_done(co, flow_frame_continue(co, frame, status));
}

FLOW_SUSPENDS flow_fd_wait_readable(flow_co_t *co, int fd)
{
    return wait_for(co, fd, FLOW_POLL_READ);
}

FLOW_SUSPENDS flow_fd_wait_writable(flow_co_t *co, int fd)
{
    return wait_for(co, fd, FLOW_POLL_WRITE);
}
