#include "core/run.h"
#include "core/job.h"

static void finish(flow_task_t *task)
{
    FLOW_CONTAINER(task, flow_root_t, finish)->done = true;
}

static bool root_ended(void *arg, flow_cause_t outcome)
{
    flow_root_t *root = arg;
    root->outcome = flow_cause_ref(outcome);
    flow_dispatch(&root->finish);
    return true;
}

flow_status_t flow_root_start(flow_root_t *root, flow_loop_t *loop, flow_block_t block,
                              flow_launch_options_t options, const char *who)
{
    *root = (flow_root_t){.finish = {.run = finish, .dispatcher = &loop->dispatcher}};
    if (!options.dispatcher)
        options.dispatcher = &loop->dispatcher;
    flow_co_t *co = NULL;
    flow_status_t status = flow_job_create(&co, NULL, block, &options, true, who);
    if (status != FLOW_OK)
        return status;
    co->job.details->on_end = root_ended;
    co->job.details->on_end_arg = root;
    flow_job_launch(co, FLOW_START_DEFAULT);
    return FLOW_OK;
}

flow_status_t flow_root_report(flow_cause_t outcome, const char *who)
{
    if (flow_cause_status(outcome) != FLOW_ECANCELLED)
        return flow_cause_restore(outcome);
    flow_cause_clear(&outcome);
    return flow_fail(FLOW_EABORTED, "%s: the job was cancelled", who);
}

FLOW_FN(run_for_result, (flow_block_t block, flow_slot_t result), ())
{
    FLOW_AWAIT(flow_call_into(co, self->result, self->block));
}
FLOW_END

static flow_status_t run_root(flow_loop_t *loop, flow_block_t block,
                              const flow_run_options_t *options, flow_job_t **job, const char *who)
{
    flow_launch_options_t launch = {.name = options->name,
                                    .dispatcher = options->dispatcher,
                                    .job = job,
                                    .on_failure = options->on_failure,
                                    .on_failure_arg = options->on_failure_arg,
                                    .key = options->key,
                                    .value = options->value};
    flow_root_t root;
    flow_status_t status = flow_root_start(&root, loop, block, launch, who);
    if (status != FLOW_OK)
        return status;
    flow_loop_run(loop, &root.done);
    flow_job_unref(*job);
    *job = NULL;
    return flow_root_report(root.outcome, who);
}

flow_status_t flow_run_on(flow_loop_t *loop, flow_block_t block, const flow_run_options_t *options,
                          flow_job_t **root, const char *who)
{
    if (!options->result.at)
        return run_root(loop, block, options, root, who);
    /* The wrapper borrows the block, whose arguments last since this thread waits. */
    flow_block_t borrowed = flow_block_of(block.fn_, block.args_);
    flow_block_t wrapper = FLOW_BLOCK(run_for_result, .block = borrowed, .result = options->result);
    wrapper.owned_ = block.owned_;
    wrapper.release_ = block.release_;
    return run_root(loop, wrapper, options, root, who);
}

flow_status_t flow_check_may_run(flow_block_t block, const char *who)
{
    flow_status_t status = flow_check_may_block(who, "use FLOW_CALL or FLOW_LAUNCH");
    if (status != FLOW_OK)
        flow_block_release(block);
    return status;
}

static flow_status_t run(flow_block_t block, const flow_run_options_t *options, const char *who)
{
    flow_job_t *root = NULL;
    flow_loop_t *outer = flow_loop_current();
    if (outer && flow_runner.co && flow_runner.co->task.dispatcher == &outer->dispatcher)
        return flow_run_on(outer, block, options, &root, who); /* DISP-10 */
    flow_status_t status = flow_check_may_run(block, who);
    if (status != FLOW_OK)
        return status;
    flow_loop_t loop;
    flow_loop_init(&loop, false);
    status = flow_run_on(&loop, block, options, &root, who);
    flow_loop_destroy(&loop);
    return status;
}

flow_status_t flow_run_blocking(flow_block_t block)
{
    return run(block, &(flow_run_options_t){0}, __func__);
}

flow_status_t flow_run_blocking_with(flow_block_t block, const flow_run_options_t *options)
{
    flow_run_options_t given;
    flow_read_options(&given, sizeof given, options);
    return run(block, &given, __func__);
}
