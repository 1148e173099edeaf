/* Running tasks on the thread that dispatches them. */
#ifndef FLOW_DISPATCH_UNCONFINED_H
#define FLOW_DISPATCH_UNCONFINED_H
#include "dispatch/dispatcher.h"

/* An unconfined dispatcher whose time `loop` keeps (VT-7). It needs no tearing down. */
void flow_unconfined_init(flow_dispatcher_t *dispatcher, flow_loop_t *loop);
bool flow_is_unconfined(const flow_dispatcher_t *dispatcher);

/* Around a wait inside a task. If the task is unconfined, others would be queued behind it for the
 * whole wait, and it may be waiting for them. */
flow_tasks_t *flow_unconfined_pause(void);
void flow_unconfined_resume(flow_tasks_t *paused);
#endif
