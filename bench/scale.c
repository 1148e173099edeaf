/* Workloads that are run at several sizes, to see whether the cost of one grows with `n`. */
#include "bench.h"
#include <errno.h>
#include <stdlib.h>

FLOW_FN(take_turn, (int64_t i, int64_t *sum), ())
{
    FLOW_AWAIT(flow_yield(co));
    *self->sum += self->i;
}
FLOW_END

/* A multiplier that is prime scatters the deadlines over an hour. */
FLOW_FN(sleep_some, (int64_t i, int64_t *sum), ())
{
    FLOW_AWAIT(flow_delay(co, FLOW_MS(1 + self->i * 1000003 % 3600000)));
    *self->sum += self->i;
}
FLOW_END

FLOW_FN(launch_all, (int64_t n, bool sleep, int64_t *sum), ())
{
    for (int64_t i = 0; i < self->n; i++)
        FLOW_LAUNCH(self->sleep ? FLOW_BLOCK(sleep_some, .i = i, .sum = self->sum)
                                : FLOW_BLOCK(take_turn, .i = i, .sum = self->sum));
}
FLOW_END

flow_status_t many_coroutines(int64_t n, int64_t *checksum)
{
    return flow_run_blocking(FLOW_BLOCK(launch_all, .n = n, .sum = checksum));
}

/* On the virtual clock, so that the timers fire without being waited for. */
flow_status_t many_timers(int64_t n, int64_t *checksum)
{
    return flow_run_test(FLOW_BLOCK(launch_all, .n = n, .sleep = true, .sum = checksum));
}

FLOW_FN(receive_one, (flow_channel_t *channel, int64_t *sum), (int64_t item))
{
    FLOW_RECEIVE(self->channel, &self->item);
    *self->sum += self->item;
}
FLOW_END

/* Every other waiter leaves from the middle of the queue, and each of the rest is sent a 2. */
FLOW_FN(serve_half, (int64_t n, flow_channel_t *channel, flow_job_t **jobs, int64_t *sum),
        (int64_t sent))
{
    for (int64_t i = 0; i < self->n; i++)
        FLOW_LAUNCH(FLOW_BLOCK(receive_one, .channel = self->channel, .sum = self->sum),
                    .job = i % 2 ? &self->jobs[i / 2] : NULL, .start = FLOW_START_UNDISPATCHED);
    for (int64_t i = 0; i < self->n / 2; i++)
        flow_job_cancel(self->jobs[i]);
    for (; self->sent < self->n - self->n / 2; self->sent++)
        FLOW_SEND(self->channel, &(int64_t){2});
}
FLOW_END

flow_status_t many_waiters(int64_t n, int64_t *checksum)
{
    flow_job_t **jobs = calloc((size_t)n, sizeof(flow_job_t *));
    flow_channel_t *channel = flow_channel_new(FLOW_TYPE(int64_t), FLOW_RENDEZVOUS, NULL);
    flow_status_t status = -ENOMEM;
    if (jobs && channel)
        status = flow_run_blocking(
            FLOW_BLOCK(serve_half, .n = n, .channel = channel, .jobs = jobs, .sum = checksum));
    for (int64_t i = 0; jobs && i < n / 2; i++)
        flow_job_unref(jobs[i]);
    flow_channel_unref(channel);
    free((void *)jobs);
    return status;
}
