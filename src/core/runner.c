#include "core/job.h"
#include "core/scope.h"
#include "core/waiter.h"
#include <stdlib.h>

enum { BUDGET = 1024, INLINE_BYTES = 32 << 10 };

FLOW_THREAD_LOCAL flow_runner_t flow_runner;

/* ---- Debug mode: every await unwinds the C stack, so that a lost local shows ------------------
 */

static bool debugging;

__attribute__((constructor)) static void read_environment(void)
{
    const char *value = getenv("FLOW_DEBUG");
    debugging = value && value[0] && strcmp(value, "0") != 0;
}

__attribute__((noinline, no_sanitize_address)) static void overwrite_dead_stack(void)
{
    char dead[INLINE_BYTES];
    memset(dead, 0xa5, sizeof dead);
    __asm__ volatile("" : : "r"(dead) : "memory");
}

/* ---- Leaving the loop ------------------------------------------------------------------------ */

flow_status_t flow_bounce(flow_co_t *co, flow_status_t status)
{
    co->woken_with = status;
    flow_runner.exit = FLOW_RUNNER_BOUNCES;
    return FLOW_SUSPENDED;
}

flow_status_t flow_requeue(flow_co_t *co, flow_status_t status)
{
    co->woken_with = status;
    flow_dispatch_yielding(&co->task);
    return flow_suspended();
}

flow_status_t flow_out_of_budget(flow_co_t *co, flow_status_t status)
{
    flow_runner.reserve += flow_runner.budget;
    flow_runner.budget = 0;
    return flow_runner.reserve < 0 ? flow_requeue(co, status) : flow_bounce(co, status);
}

/* ---- The loop -------------------------------------------------------------------------------- */

/* Returns the first frame's outcome, or FLOW_SUSPENDED. */
static inline flow_status_t run_frames(flow_co_t *co)
{
    flow_status_t status = co->woken_with;
    do {
        flow_frame_t *frame = co->top;
        if (FLOW_UNLIKELY(debugging))
            overwrite_dead_stack();
        flow_runner.exit = FLOW_RUNNER_STAYS;
        status = FLOW_UNLIKELY(flow_frame_is(frame, FLOW_FRAME_CLOSING))
                     ? flow_scope_close(co, frame, status)
                     : flow_frame_continue(co, frame, status);
        if (FLOW_UNLIKELY(status == FLOW_SUSPENDED && flow_runner.exit == FLOW_RUNNER_STAYS))
            status = flow_frame_unwind(co, co->top, FLOW_SUSPENDED_IN_VAIN);
        if (status == FLOW_SUSPENDED) {
            if (FLOW_LIKELY(flow_runner.exit == FLOW_RUNNER_LEAVES))
                break;
            status = co->woken_with;
        }
    } while (co->top);
    return status;
}

__attribute__((always_inline)) static inline bool turn(flow_co_t *co, flow_tasks_t *woken)
{
    const flow_runner_t outer = flow_runner;
    flow_cause_t *const outer_cause = flow_received_cause;
    uintptr_t base = (uintptr_t)__builtin_frame_address(0);
    flow_runner = (flow_runner_t){.co = co,
                                  .base = base,
                                  .floor = outer.co ? outer.floor : base - INLINE_BYTES,
                                  .budget = debugging ? 0 : BUDGET,
                                  .reserve = debugging ? BUDGET : 0};
    flow_received_cause = &co->received;
    if (FLOW_UNLIKELY(co->clause.co)) {
        flow_clause_withdraw(&co->clause);
        co->clause.co = NULL;
    }
    flow_status_t status = run_frames(co);
    if (status != FLOW_SUSPENDED)
        flow_job_finish(co, status, woken);
    flow_runner = outer;
    flow_received_cause = outer_cause;
    return status != FLOW_SUSPENDED;
}

bool flow_runner_turn(flow_co_t *co, flow_tasks_t *woken)
{
    return turn(co, woken);
}

void flow_runner_resume(flow_task_t *task)
{
    flow_tasks_t woken = {0};
    turn(FLOW_CONTAINER(task, flow_co_t, task), &woken);
    flow_dispatch_all(&woken);
}

/* ---- Checks ---------------------------------------------------------------------------------- */

flow_status_t flow_check_near_output(const void *at, const char *who)
{
    if (!at)
        return flow_fail(FLOW_EMISUSE, "%s: an output is NULL: pass &self->something", who);
    if ((uintptr_t)at < (uintptr_t)__builtin_frame_address(0))
        return FLOW_OK;
    return flow_fail(FLOW_EMISUSE,
                     "%s: this is used after the call has suspended, but lies on the "
                     "C stack: keep it in self or on the heap",
                     who);
}

flow_status_t flow_check_may_block(const char *who, const char *remedy)
{
    const flow_co_t *co = flow_runner.co;
    if (!co || co->task.dispatcher->may_block)
        return FLOW_OK;
    return flow_fail(FLOW_EMISUSE, "%s would stall the dispatcher of this coroutine: %s", who,
                     remedy);
}
