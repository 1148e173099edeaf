#include "bench.h"
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

FLOW_FN(store, (int64_t *slots, int64_t i), ())
{
    self->slots[self->i] = self->i;
}
FLOW_END

FLOW_FN(spawn_all, (int64_t *slots, int64_t n), ())
{
    FLOW_WITH_DISPATCHER(bench_pool()) {
        for (int64_t i = 0; i < self->n; i++)
            FLOW_LAUNCH(FLOW_BLOCK(store, .slots = self->slots, .i = i));
    }
}
FLOW_END

flow_status_t spawn_join(int64_t n, int64_t *checksum)
{
    int64_t *slots = calloc((size_t)n, sizeof *slots);
    if (!slots)
        return -ENOMEM;
    flow_status_t status = flow_run_blocking(FLOW_BLOCK(spawn_all, .slots = slots, .n = n));
    for (int64_t i = 0; i < n; i++)
        *checksum += slots[i];
    free(slots);
    return status;
}

static flow_status_t read_resident_bytes(int64_t *bytes)
{
    char line[256];
    FILE *statm = fopen("/proc/self/statm", "r");
    bool was_read = statm && fgets(line, sizeof line, statm);
    if (statm)
        fclose(statm);
    if (!was_read)
        return flow_fail(-EIO, "cannot read /proc/self/statm");
    char *second;
    (void)strtoll(line, &second, 10);
    *bytes = strtoll(second, NULL, 10) * sysconf(_SC_PAGESIZE);
    return FLOW_OK;
}

typedef struct {
    flow_channel_t *channel;
    int64_t parked, before, after;
} parking_t;

FLOW_FN(park, (parking_t *parking), (int64_t item))
{
    flow_status_t status;
    self->parking->parked++;
    FLOW_TRY(&status, flow_receive(co, self->parking->channel, FLOW_SLOT(&self->item)));
    return status == FLOW_ECLOSED ? FLOW_OK : status;
}
FLOW_END

FLOW_FN(park_all, (parking_t *parking, int64_t n), ())
{
    FLOW_CHECK(read_resident_bytes(&self->parking->before));
    for (int64_t i = 0; i < self->n; i++)
        FLOW_LAUNCH(FLOW_BLOCK(park, .parking = self->parking));
    while (self->parking->parked < self->n)
        FLOW_AWAIT(flow_yield(co));
    FLOW_CHECK(read_resident_bytes(&self->parking->after));
    flow_channel_close(self->parking->channel, FLOW_OK);
}
FLOW_END

flow_status_t parked_bytes(int64_t n, int64_t *checksum, double *bytes_each)
{
    parking_t parking = {.channel = flow_channel_new(FLOW_TYPE(int64_t), FLOW_RENDEZVOUS, NULL)};
    if (!parking.channel)
        return -ENOMEM;
    flow_status_t status = flow_run_blocking(FLOW_BLOCK(park_all, .parking = &parking, .n = n));
    flow_channel_unref(parking.channel);
    *checksum = parking.parked;
    *bytes_each = (double)(parking.after - parking.before) / (double)n;
    return status;
}
