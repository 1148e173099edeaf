/* What a runtime costs while it has nothing to do, and how soon it is back. */
#include "bench.h"
#include <errno.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { WAKE_PAUSE_NS = 200000 };

FLOW_FN(wait_for_timer, (), ())
{
    FLOW_AWAIT(flow_delay(co, FLOW_SECONDS(3600)));
}
FLOW_END

FLOW_FN(wait_for_input, (int fd), ())
{
    FLOW_AWAIT(flow_fd_wait_readable(co, self->fd));
}
FLOW_END

FLOW_FN(stay_idle, (int64_t milliseconds, int fd, double *figure), (double before))
{
    FLOW_LAUNCH(FLOW_BLOCK(wait_for_timer), .dispatcher = bench_pool(), .background = true);
    FLOW_LAUNCH(FLOW_BLOCK(wait_for_input, .fd = self->fd), .dispatcher = bench_pool(),
                .background = true);
    FLOW_AWAIT(flow_delay(co, FLOW_MS(self->milliseconds) / 10)); /* until the pool has settled */
    self->before = bench_clock(CLOCK_PROCESS_CPUTIME_ID);
    FLOW_AWAIT(flow_delay(co, FLOW_MS(self->milliseconds)));
    double nanoseconds = bench_clock(CLOCK_PROCESS_CPUTIME_ID) - self->before;
    *self->figure = nanoseconds / (double)self->milliseconds;
}
FLOW_END

flow_status_t idle_cpu(int64_t n, int64_t *checksum, double *microseconds_a_second)
{
    int ends[2];
    if (pipe(ends) != 0)
        return -errno;
    flow_status_t status = flow_run_blocking(
        FLOW_BLOCK(stay_idle, .milliseconds = n, .fd = ends[0], .figure = microseconds_a_second));
    close(ends[0]);
    close(ends[1]);
    *checksum = 0;
    return status;
}

FLOW_FN(time_arrivals, (flow_channel_t *channel, double *delays, int64_t *count), (double sent))
{
    FLOW_CONSUME_EACH(self->channel, &self->sent) {
        self->delays[(*self->count)++] = bench_clock(CLOCK_MONOTONIC) - self->sent;
    }
}
FLOW_END

/* Keeps the main thread to itself, as a sender that is no coroutine would. */
FLOW_FN(send_times, (int64_t n, flow_channel_t *channel, double *delays, int64_t *count), ())
{
    FLOW_LAUNCH(FLOW_BLOCK(time_arrivals, .channel = self->channel, .delays = self->delays,
                           .count = self->count),
                .dispatcher = bench_pool());
    for (int64_t i = 0; i < self->n; i++) {
        nanosleep(&(struct timespec){.tv_nsec = WAKE_PAUSE_NS}, NULL);
        double now = bench_clock(CLOCK_MONOTONIC);
        FLOW_CHECK(flow_try_send(self->channel, FLOW_SLOT(&now)));
    }
    flow_channel_close(self->channel, FLOW_OK);
}
FLOW_END

static flow_status_t wake_latency(int64_t n, int64_t *count, double *figure, size_t percent)
{
    double *delays = calloc((size_t)n, sizeof *delays);
    flow_channel_t *channel = flow_channel_new(FLOW_TYPE(double), (size_t)n, NULL);
    flow_status_t status = -ENOMEM;
    if (delays && channel)
        status = flow_run_blocking(
            FLOW_BLOCK(send_times, .n = n, .channel = channel, .delays = delays, .count = count));
    if (status == FLOW_OK)
        *figure = bench_percentile(delays, (size_t)n, percent);
    flow_channel_unref(channel);
    free(delays);
    return status;
}

flow_status_t wake_p50(int64_t n, int64_t *checksum, double *nanoseconds)
{
    return wake_latency(n, checksum, nanoseconds, 50);
}

flow_status_t wake_p99(int64_t n, int64_t *checksum, double *nanoseconds)
{
    return wake_latency(n, checksum, nanoseconds, 99);
}
