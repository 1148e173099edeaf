/* Fan-out and fan-in: four workers on the shared pool take ranges of numbers from one channel, and
 * put their counts of primes into another. */
#include <flow/flow.h>
#include <stdio.h>

enum { WORKERS = 4, RANGES = 100, RANGE_LENGTH = 1000 };

static long count_primes(long from, long to)
{
    long count = 0;
    for (long n = from < 2 ? 2 : from; n < to; n++) {
        long divisor = 2;
        while (divisor * divisor <= n && n % divisor != 0)
            divisor++;
        count += divisor * divisor > n;
    }
    return count;
}

FLOW_FN(range_starts, (), (long from))
{
    for (; self->from < RANGES * RANGE_LENGTH; self->from += RANGE_LENGTH)
        FLOW_EMIT(&self->from);
}
FLOW_END

/* Fan-out: each range goes to exactly one worker. */
FLOW_FN(worker, (flow_channel_t *starts), (long from))
{
    FLOW_RECEIVE_EACH(self->starts, &self->from) {
        long count = count_primes(self->from, self->from + RANGE_LENGTH);
        FLOW_EMIT(&count);
    }
}
FLOW_END

/* Fan-in: a producer's children emit into its channel, which closes when the last has ended. */
FLOW_FN(workers, (flow_channel_t *starts), ())
{
    for (int i = 0; i < WORKERS; i++)
        FLOW_LAUNCH(FLOW_BLOCK(worker, .starts = self->starts),
                    .dispatcher = flow_dispatcher_default());
}
FLOW_END

FLOW_FN(count_all, (), (flow_channel_t *starts, flow_channel_t *counts, long count, long total))
{
    FLOW_DEFER {
        flow_channel_unref(self->starts);
        flow_channel_unref(self->counts);
    }
    self->starts =
        flow_produce(flow_scope_of(co), FLOW_TYPE(long), WORKERS, FLOW_BLOCK(range_starts), NULL);
    if (!self->starts)
        return flow_last_failure();
    self->counts = flow_produce(flow_scope_of(co), FLOW_TYPE(long), WORKERS,
                                FLOW_BLOCK(workers, .starts = self->starts), NULL);
    if (!self->counts)
        return flow_last_failure();
    FLOW_CONSUME_EACH(self->counts, &self->count) {
        self->total += self->count;
    }
    printf("%ld primes below %d\n", self->total, RANGES * RANGE_LENGTH);
}
FLOW_END

int main(void)
{
    flow_status_t status = flow_run_blocking(FLOW_BLOCK(count_all));
    if (status != FLOW_OK)
        fprintf(stderr, "worker_pool: %s\n", flow_error_message(status));
    return status != FLOW_OK;
}
