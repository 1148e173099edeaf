/* What a task may ask of the pool that runs it. */
#ifndef FLOW_DISPATCH_POOL_H
#define FLOW_DISPATCH_POOL_H
#include "dispatch/dispatcher.h"

/* Has this thread call `end` once, as soon as it has no next task whose function is `run`. It
 * replaces an earlier request. False unless the thread is a worker of `dispatcher`. */
bool flow_pool_watch_run(const flow_dispatcher_t *dispatcher, void (*run)(flow_task_t *),
                         void (*end)(void));
#endif
