/* nats URL STREAM: prints the version, and a message that has been through a new stream. */
#include <flow/flow.h>
#include <flow/nats.h>
#include <stdio.h>

FLOW_FN(greet, (), (flow_bytes_t text))
{
    FLOW_CHECK(flow_bytes_new(&self->text, "hello", 5));
    FLOW_EMIT(&self->text);
}
FLOW_END

FLOW_FN(round_trip, (flow_nats_t *nats, const char *stream), (flow_nats_message_t message))
{
    FLOW_AWAIT(flow_nats_stream_create(co, self->nats, self->stream, self->stream, NULL));
    FLOW_AWAIT(flow_nats_publish(co, flow_build(FLOW_TYPE(flow_bytes_t), FLOW_BLOCK(greet)),
                                 self->nats, self->stream, NULL));
    FLOW_COLLECT(flow_take(flow_nats_source(self->nats, self->stream, NULL), 1), &self->message) {
        printf("%.*s\n", (int)self->message.data.size, self->message.data.data);
        flow_nats_ack(&self->message.receipt);
    }
    FLOW_AWAIT(flow_nats_flush(co, self->nats));
}
FLOW_END

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    puts(flow_nats_version());
    flow_nats_t *nats = NULL;
    flow_status_t status = flow_nats_new(&nats, argv[1], NULL);
    if (status == FLOW_OK)
        status = flow_run_blocking(FLOW_BLOCK(round_trip, .nats = nats, .stream = argv[2]));
    if (status != FLOW_OK)
        fprintf(stderr, "nats: %s\n", flow_error_message(status));
    flow_nats_unref(nats);
    return status != FLOW_OK;
}
