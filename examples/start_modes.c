/* The four ways to start a coroutine, each once left alone and once cancelled at once. */
#include <flow/flow.h>
#include <stdio.h>

FLOW_FN(child, (), ())
{
    fputs(" began", stdout);
    FLOW_AWAIT(flow_yield(co));
    fputs(" finished", stdout);
}
FLOW_END

FLOW_FN(try_mode, (const char *name, flow_start_t mode, bool cancels), (flow_job_t *job))
{
    printf("%s%s:", self->name, self->cancels ? ", cancelled" : "");
    FLOW_LAUNCH(FLOW_BLOCK(child), .start = self->mode, .job = &self->job);
    FLOW_DEFER {
        flow_job_unref(self->job);
    }
    fputs(" launched", stdout);
    if (self->cancels)
        flow_job_cancel(self->job);
    FLOW_AWAIT(flow_delay(co, FLOW_MS(1)));
    fputs(" joining", stdout);
    FLOW_AWAIT(flow_job_join(co, self->job));
    putchar('\n');
}
FLOW_END

FLOW_FN(try_all, (), (flow_start_t mode))
{
    static const char *const names[] = {"default", "lazy", "atomic", "undispatched"};
    for (self->mode = FLOW_START_DEFAULT; self->mode <= FLOW_START_UNDISPATCHED; self->mode++) {
        FLOW_CALL(try_mode, .name = names[self->mode], .mode = self->mode);
        FLOW_CALL(try_mode, .name = names[self->mode], .mode = self->mode, .cancels = true);
    }
}
FLOW_END

/* On the virtual clock, the delay ends only once the child has done all that it can. */
int main(void)
{
    flow_status_t status = flow_run_test(FLOW_BLOCK(try_all));
    if (status != FLOW_OK)
        fprintf(stderr, "start_modes: %s\n", flow_error_message(status));
    return status != FLOW_OK;
}
