/* libflow-nats with its default options. */
#include "nats.h"
#include <flow/flow.h>
#include <flow/nats.h>

typedef struct {
    const load_t *load;
    flow_nats_t *nats;
    size_t pack_size, done;
} run_t;

FLOW_MAP(make_item, int64_t, flow_bytes_t)
{
    const run_t *run = arg;
    return flow_bytes_new(out, run->load->payload, run->load->size);
}

FLOW_FN(publish, (run_t *run), ())
{
    flow_t *items = flow_map(flow_range(0, (int64_t)self->run->load->count), &make_item, self->run);
    FLOW_AWAIT(flow_nats_publish(
        co, items, self->run->nats, STREAM,
        FLOW_OPTIONS(flow_nats_publish_options_t, .pack_size = self->run->pack_size)));
    FLOW_AWAIT(flow_nats_flush(co, self->run->nats));
    self->run->done = self->run->load->count;
}
FLOW_END

FLOW_FN(consume, (run_t *run), (flow_nats_message_t message))
{
    flow_t *messages = flow_nats_source(
        self->run->nats, STREAM, FLOW_OPTIONS(flow_nats_source_options_t, .consumer = STREAM));
    FLOW_COLLECT(flow_take(messages, self->run->load->count), &self->message) {
        self->run->done += self->message.data.size == self->run->load->size;
        flow_nats_ack(&self->message.receipt);
    }
    FLOW_AWAIT(flow_nats_flush(co, self->run->nats));
}
FLOW_END

static size_t measure(run_t *run, flow_block_t block)
{
    flow_status_t status = flow_nats_new(&run->nats, run->load->url, NULL);
    if (status != FLOW_OK || (status = flow_run_blocking(block)) != FLOW_OK)
        give_up("libflow", flow_error_message(status));
    flow_nats_unref(run->nats);
    return run->done;
}

size_t libflow_publish(const load_t *load)
{
    run_t run = {.load = load};
    return measure(&run, FLOW_BLOCK(publish, .run = &run));
}

size_t libflow_publish_packed(const load_t *load)
{
    run_t run = {.load = load, .pack_size = 32 << 10};
    return measure(&run, FLOW_BLOCK(publish, .run = &run));
}

size_t libflow_consume(const load_t *load)
{
    run_t run = {.load = load};
    return measure(&run, FLOW_BLOCK(consume, .run = &run));
}
