/* For memory checkers to watch. `watched` uses much of the library and shuts it down. `watched
 * frame` and `watched job` then read a function's locals after its end; `watched leak` loses a
 * channel. */
#include <flow/flow.h>
#include <string.h>

static const char *mistake = "";
static const volatile int *stale;

FLOW_FN(lend_a_local, (), (int local))
{
    stale = &self->local;
    FLOW_AWAIT(flow_delay(co, 1));
}
FLOW_END

static flow_status_t refuse(void *unused)
{
    (void)unused;
    return flow_fail(FLOW_EUSER, "a message, which takes memory on its thread");
}

FLOW_PURE_MAP(twice, int64_t, int64_t)
{
    return 2 * *item;
}

FLOW_FN(work, (), (size_t count, flow_status_t status))
{
    FLOW_AWAIT(flow_count(
        co,
        flow_parallel_map(flow_on(flow_range(0, 1000), flow_dispatcher_default()), 2, &twice, NULL),
        &self->count));
    FLOW_TRY(&self->status, flow_blocking(co, refuse, NULL, NULL));
    FLOW_CALL(lend_a_local);
    if (strcmp(mistake, "frame") == 0)
        self->count += (size_t)*stale;
    FLOW_SCOPE {
        FLOW_LAUNCH(FLOW_BLOCK(lend_a_local));
    }
    if (strcmp(mistake, "job") == 0)
        self->count += (size_t)*stale;
    if (strcmp(mistake, "leak") == 0)
        flow_channel_new(FLOW_TYPE(int), 1, NULL);
    FLOW_WITH_DISPATCHER(flow_dispatcher_default()) {
        FLOW_CALL(lend_a_local);
    }
    return self->status;
}
FLOW_END

int main(int argc, char **argv)
{
    if (argc > 1)
        mistake = argv[1];
    return flow_run_blocking(FLOW_BLOCK(work)) != FLOW_EUSER || flow_shutdown() != FLOW_OK;
}
