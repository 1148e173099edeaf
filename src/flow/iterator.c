/* An iterator is an event loop that runs only until its collector has handed over one item. */
#include "core/item.h"
#include "core/job.h"
#include "dispatch/loop.h"
#include "flow/recipe.h"
#include "platform/memory.h"
#include <errno.h>
#include <flow/iterator.h>
#include <flow/operator.h>

struct flow_iterator {
    flow_t *flow;
    flow_slot_t item;            /* the collector's */
    void *out;                   /* where the next item goes; NULL once none is wanted */
    flow_continuation_t *paused; /* the collector, after it has handed over an item */
    flow_task_t finish;          /* takes the news of its end to the loop */
    flow_cause_t outcome;        /* the collector's; not to be read until it has ended */
    flow_cause_t refusal;        /* why flow_iterator_next() gave up */
    bool running, answered;
    flow_loop_t loop;
};

/* ---- The collector --------------------------------------------------------------------------- */

static void hand_over(flow_continuation_t *continuation, void *arg)
{
    flow_iterator_t *iterator = arg;
    flow_item_move(flow_item_type(iterator->flow), iterator->out, iterator->item.at);
    iterator->paused = continuation;
    iterator->answered = true;
}

FLOW_FN(iterate, (flow_iterator_t *iterator), ())
{
    FLOW_COLLECT_ANY(flow_ref(self->iterator->flow), &self->iterator->item) {
        FLOW_AWAIT(flow_suspend(co, hand_over, NULL, self->iterator));
        if (!self->iterator->out)
            break;
    }
}
FLOW_END

static void finish(flow_task_t *task)
{
    flow_iterator_t *iterator = FLOW_CONTAINER(task, flow_iterator_t, finish);
    iterator->running = false;
    iterator->answered = true;
}

static bool collector_ended(void *arg, flow_cause_t outcome)
{
    flow_iterator_t *iterator = arg;
    iterator->outcome = flow_cause_ref(outcome);
    flow_dispatch(&iterator->finish);
    return true;
}

static flow_status_t start(flow_iterator_t *iterator)
{
    flow_launch_options_t options = {.dispatcher = &iterator->loop.dispatcher};
    flow_co_t *co = NULL;
    flow_status_t status = flow_job_create(&co, NULL, FLOW_BLOCK(iterate, .iterator = iterator),
                                           &options, true, "flow_iterator_next");
    if (status != FLOW_OK)
        return status;
    iterator->finish = (flow_task_t){.run = finish, .dispatcher = options.dispatcher};
    iterator->running = true;
    co->job.details->on_end = collector_ended;
    co->job.details->on_end_arg = iterator;
    flow_job_launch(co, FLOW_START_DEFAULT);
    return FLOW_OK;
}

/* Runs the collector until it has moved an item to `out` (true), or has ended. */
static bool advance(flow_iterator_t *iterator, void *out)
{
    flow_continuation_t *paused = iterator->paused;
    iterator->paused = NULL;
    iterator->out = out;
    iterator->answered = false;
    flow_resume(paused, FLOW_OK);
    flow_loop_run(&iterator->loop, &iterator->answered);
    return iterator->running;
}

/* ---- The plain thread ------------------------------------------------------------------------ */

flow_iterator_t *flow_iterate(flow_t *flow)
{
    flow_iterator_t *iterator = flow_alloc(sizeof *iterator);
    if (!iterator) {
        flow_unref(flow);
        return NULL;
    }
    memset(iterator, 0, offsetof(flow_iterator_t, loop));
    iterator->flow = flow_expect(__func__, flow, flow_item_type(flow));
    flow_loop_init(&iterator->loop, false);
    return iterator;
}

bool flow_iterator_next(flow_iterator_t *iterator, flow_slot_t out)
{
    if (!iterator || flow_cause_is_set(iterator->refusal) ||
        (iterator->answered && !iterator->running))
        return false;
    flow_status_t status = flow_check_may_block(__func__, "use FLOW_COLLECT");
    if (status == FLOW_OK)
        status = flow_check_flow(iterator->flow, __func__);
    if (status == FLOW_OK)
        status = flow_check_target(flow_item_type(iterator->flow), out, __func__);
    if (status == FLOW_OK && !iterator->running)
        status = start(iterator);
    if (status == FLOW_OK)
        return advance(iterator, out.at);
    iterator->refusal = flow_cause_capture(status);
    return false;
}

flow_status_t flow_iterator_close(flow_iterator_t *iterator)
{
    if (!iterator)
        return flow_fail(-ENOMEM, "flow_iterate: there was no memory for the iterator");
    if (iterator->running) {
        flow_status_t status = flow_check_may_block(__func__, "close it on a plain thread");
        if (status != FLOW_OK)
            return status;
        advance(iterator, NULL);
    }
    flow_cause_t outcome = iterator->refusal;
    flow_cause_add(&outcome, iterator->outcome);
    flow_loop_destroy(&iterator->loop);
    flow_unref(iterator->flow);
    flow_free(iterator, sizeof *iterator);
    flow_status_t status = flow_cause_status(outcome) == FLOW_ECANCELLED
                               ? flow_fail(FLOW_EABORTED, "flow_iterate: the job was cancelled")
                               : flow_cause_raise(outcome);
    flow_cause_clear(&outcome);
    return status;
}
