/* Stores a sensor's events in SQLite. They come from a callback on the sensor's thread, are batched
 * by size or time, and each batch is written with a timeout and retries. A slow database holds the
 * sensor up. SIGINT or SIGTERM stops the sensor, and every event that was accepted is still stored,
 * exactly once. */
#include "events/store.h"
#include <errno.h>
#include <flow/flow.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCH_SIZE = 1000, BATCH_MS = 100, TIMEOUT_MS = 250, RETRIES = 10 };

FLOW_DEFINE_TYPE(event_t);

/* ---- From callbacks to a flow ---------------------------------------------------------------- */

static bool on_event(void *channel, event_t event)
{
    return flow_send_blocking(channel, FLOW_SLOT(&event), FLOW_FOREVER) == FLOW_OK;
}

static void on_end(void *channel)
{
    flow_channel_close(channel, FLOW_OK);
}

static flow_status_t disconnect(void *sensor)
{
    sensor_stop(sensor);
    sensor_join(sensor);
    return FLOW_OK;
}

FLOW_FN(readings, (sensor_t *sensor), (flow_channel_t *channel))
{
    self->channel = flow_producer_channel(co);
    FLOW_CHECK(-sensor_start(self->sensor, (sensor_listener_t){on_event, on_end, self->channel}));
    FLOW_DEFER {
        flow_status_t status;
        FLOW_TRY(&status, flow_blocking(co, disconnect, NULL, self->sensor));
        /* Even without a thread to wait on, the sensor must not outlive its channel. */
        if (status != FLOW_OK) {
            flow_channel_cancel(self->channel); /* which it may be blocked on */
            disconnect(self->sensor);
        }
        return status;
    }
    FLOW_AWAIT(flow_await_close(co));
}
FLOW_END

/* ---- Writing a batch ------------------------------------------------------------------------- */

/* A write that commits just as its time runs out counts as a success, so no retry repeats it. */
FLOW_FN(try_to_store, (sqlite3 *db, const flow_list_t *batch), (insertion_t insertion))
{
    self->insertion.db = self->db;
    self->insertion.events = FLOW_LIST_ITEMS(event_t, self->batch);
    self->insertion.count = self->batch->count;
    FLOW_WITH_TIMEOUT(FLOW_MS(TIMEOUT_MS)) {
        FLOW_AWAIT(flow_blocking(co, store_insert, store_interrupt, &self->insertion));
    }
}
FLOW_END

static bool is_worth_a_retry(flow_status_t failure, void *arg)
{
    (void)arg;
    bool passing = failure == FLOW_ETIMEOUT || failure == -EBUSY;
    if (passing)
        fprintf(stderr, "ingest: %s; retrying\n", flow_error_message(failure));
    return passing;
}

/* A flow without items, whose collection stores the batch. */
static flow_t *storing(sqlite3 *db, const flow_list_t *batch)
{
    return flow_retry_with_backoff(
        flow_build(FLOW_TYPE(int), FLOW_BLOCK(try_to_store, .db = db, .batch = batch)), RETRIES,
        FLOW_OPTIONS(flow_backoff_options_t, .first_delay = FLOW_MS(50),
                     .max_delay = FLOW_SECONDS(2), .jitter = 0.5, .test = is_worth_a_retry));
}

/* ---- The pipeline ---------------------------------------------------------------------------- */

/* Cancelling the pipeline would drop the events inside it. Ending its source lets them drain. */
FLOW_FN(stop_on_signal, (sensor_t *sensor), (int number))
{
    FLOW_COLLECT(flow_signals((const int[]){SIGINT, SIGTERM}, 2), &self->number) {
        sensor_stop(self->sensor);
    }
}
FLOW_END

FLOW_FN(ingest, (sensor_t *sensor, const char *path),
        (sqlite3 *db, flow_list_t batch, size_t stored, size_t batches))
{
    FLOW_DEFER {
        sqlite3_close(self->db);
        printf("accepted %" PRId64 " events, stored %zu in %zu batches\n", self->sensor->accepted,
               self->stored, self->batches);
    }
    FLOW_CHECK(store_open(&self->db, self->path));
    FLOW_LAUNCH(FLOW_BLOCK(stop_on_signal, .sensor = self->sensor),
                .start = FLOW_START_UNDISPATCHED, .background = true);

    flow_t *events =
        flow_callback_flow(FLOW_TYPE(event_t), FLOW_BLOCK(readings, .sensor = self->sensor));
    FLOW_COLLECT(flow_chunked_timeout(events, BATCH_SIZE, FLOW_MS(BATCH_MS)), &self->batch) {
        FLOW_AWAIT(flow_drain(co, storing(self->db, &self->batch)));
        self->stored += self->batch.count;
        self->batches++;
    }
}
FLOW_END

int main(int argc, char **argv)
{
    char *end = NULL;
    sensor_t sensor = {.rate = argc == 3 ? strtol(argv[2], &end, 10) : 1000};
    if (argc < 2 || argc > 3 || argv[1][0] == '-' || !argv[1][0] || sensor.rate < 0 ||
        (end && (*end || end == argv[2]))) {
        fputs(
            "usage: ingest DATABASE [RATE]\n"
            "Stores RATE events a second (default 1000; 0 is no limit) until it is interrupted.\n",
            stderr);
        return 2;
    }
    flow_status_t status =
        flow_run_blocking(FLOW_BLOCK(ingest, .sensor = &sensor, .path = argv[1]));
    if (status != FLOW_OK)
        fprintf(stderr, "ingest: %s: %s\n", argv[1], flow_error_message(status));
    return status != FLOW_OK;
}
