/* Running a root coroutine, and a loop until that has ended. */
#ifndef FLOW_CORE_RUN_H
#define FLOW_CORE_RUN_H
#include "dispatch/loop.h"
#include <flow/run.h>

/* Takes `block`. `*root` is its job from before it first runs until it has ended, and then NULL. */
flow_status_t flow_run_on(flow_loop_t *loop, flow_block_t block, const flow_run_options_t *options,
                          flow_job_t **root, const char *who);
/* If this thread may not be blocked, releases `block` and fails. */
flow_status_t flow_check_may_run(flow_block_t block, const char *who);
#endif
