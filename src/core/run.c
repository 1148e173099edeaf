/* Running a root coroutine from a plain thread. */
#include "core/job.h"
#include "dispatch/loop.h"
#include <flow/run.h>

typedef struct {
    flow_task_t finish; /* takes the news of the end to the waiting thread */
    bool done;
    flow_spin_t lock; /* of `unhandled` */
    flow_cause_t outcome, unhandled;
} run_t;

static void finish(flow_task_t *task)
{
    FLOW_CONTAINER(task, run_t, finish)->done = true;
}

static bool root_ended(void *arg, flow_cause_t outcome)
{
    run_t *run = arg;
    run->outcome = flow_cause_ref(outcome);
    flow_dispatch(&run->finish);
    return true;
}

/* VT-6 */
static void fail_test(flow_status_t failure, void *arg)
{
    run_t *run = arg;
    flow_cause_t cause = flow_cause_capture(failure);
    flow_spin_lock(&run->lock);
    flow_cause_add(&run->unhandled, cause);
    flow_spin_unlock(&run->lock);
}

static flow_status_t run_on(flow_loop_t *loop, flow_block_t block, const char *who)
{
    run_t run = {.finish = {.run = finish, .dispatcher = &loop->dispatcher}};
    flow_launch_options_t options = {.dispatcher = &loop->dispatcher,
                                     .on_failure = loop->virtual_time ? fail_test : NULL,
                                     .on_failure_arg = &run};
    flow_co_t *co = NULL;
    flow_status_t status = flow_job_create(&co, NULL, block, &options, true, who);
    if (status != FLOW_OK)
        return status;
    co->job.details->on_end = root_ended;
    co->job.details->on_end_arg = &run;
    flow_job_launch(co, FLOW_START_DEFAULT);
    flow_loop_run(loop, &run.done);
    if (flow_cause_status(run.outcome) == FLOW_ECANCELLED)
        run.outcome = flow_cause_bare(FLOW_EABORTED);
    flow_cause_add(&run.outcome, run.unhandled);
    status = flow_cause_raise(run.outcome);
    flow_cause_clear(&run.outcome);
    return status;
}

static flow_status_t run(flow_block_t block, bool virtual_time, const char *who)
{
    flow_loop_t *outer = flow_loop_current();
    if (outer && !virtual_time && flow_runner.co &&
        flow_runner.co->task.dispatcher == &outer->dispatcher)
        return run_on(outer, block, who); /* DISP-10 */
    flow_status_t status = flow_check_may_block(who, "use FLOW_CALL or FLOW_LAUNCH");
    if (status != FLOW_OK) {
        flow_block_release(block);
        return status;
    }
    flow_loop_t loop;
    flow_loop_init(&loop, virtual_time);
    status = run_on(&loop, block, who);
    flow_loop_destroy(&loop);
    return status;
}

flow_status_t flow_run_blocking(flow_block_t block)
{
    return run(block, false, __func__);
}

flow_status_t flow_run_test(flow_block_t block)
{
    return run(block, true, __func__);
}
