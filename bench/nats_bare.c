/* The NATS client by itself, with the guarantees that libflow gives. */
#include "nats.h"
#include <nats/nats.h>
#include <stdio.h>

/* The windows are libflow's defaults. */
enum { IN_FLIGHT = 1024, PREFETCH = 4096, PREFETCH_BYTES = 16 << 20, WAIT_MS = 30000 };

static size_t prefetch(const load_t *load)
{
    size_t fit = PREFETCH_BYTES / (load->size + 1) + 1;
    return fit < PREFETCH ? fit : PREFETCH;
}

#define MUST(call)                                       \
    do {                                                 \
        natsStatus outcome = (call);                     \
        if (outcome != NATS_OK)                          \
            give_up(#call, natsStatus_GetText(outcome)); \
    } while (0)

static void on_failure(jsCtx *jetstream, jsPubAckErr *error, void *arg)
{
    (void)jetstream, (void)arg;
    give_up("a message was not stored", error->ErrText);
}

size_t bare_publish(const load_t *load)
{
    natsConnection *connection;
    jsCtx *jetstream;
    jsOptions options;
    jsOptions_Init(&options);
    options.PublishAsync.MaxPending = IN_FLIGHT;
    options.PublishAsync.StallWait = WAIT_MS;
    options.PublishAsync.ErrHandler = on_failure;
    MUST(natsConnection_ConnectTo(&connection, load->url));
    MUST(natsConnection_JetStream(&jetstream, connection, &options));
    char id[48];
    jsPubOptions each;
    jsPubOptions_Init(&each);
    each.MsgId = id;
    for (size_t i = 0; i < load->count; i++) {
        snprintf(id, sizeof id, "a-producers-unique-name-.%zx", i);
        MUST(js_PublishAsync(jetstream, STREAM, load->payload, (int)load->size, &each));
    }
    MUST(js_PublishAsyncComplete(jetstream, NULL));
    jsCtx_Destroy(jetstream);
    natsConnection_Destroy(connection);
    return load->count;
}

size_t bare_fetch(const load_t *load)
{
    natsConnection *connection;
    jsCtx *jetstream;
    natsSubscription *subscription;
    jsSubOptions options;
    jsSubOptions_Init(&options);
    options.Stream = options.Consumer = STREAM;
    MUST(natsConnection_ConnectTo(&connection, load->url));
    MUST(natsConnection_JetStream(&jetstream, connection, NULL));
    MUST(js_PullSubscribe(&subscription, jetstream, STREAM, STREAM, NULL, &options, NULL));
    size_t whole = 0, window = prefetch(load);
    for (size_t left = load->count; left > 0;) {
        natsMsgList list;
        MUST(natsSubscription_Fetch(&list, subscription, (int)(left < window ? left : window),
                                    WAIT_MS, NULL));
        for (int i = 0; i < list.Count; i++, left--) {
            whole += (size_t)natsMsg_GetDataLength(list.Msgs[i]) == load->size;
            MUST(natsMsg_Ack(list.Msgs[i], NULL));
        }
        natsMsgList_Destroy(&list);
    }
    MUST(natsConnection_Flush(connection));
    natsConnection_Close(connection);
    natsSubscription_Destroy(subscription);
    jsCtx_Destroy(jetstream);
    natsConnection_Destroy(connection);
    return whole;
}

/* The pull protocol by hand, with two requests open, so that the server never waits for one. */
size_t bare_pull(const load_t *load)
{
    natsConnection *connection;
    natsSubscription *inbox;
    MUST(natsConnection_ConnectTo(&connection, load->url));
    MUST(natsConnection_SubscribeSync(&inbox, connection, "_INBOX.bench"));
    size_t whole = 0, half = prefetch(load) / 2 + 1;
    for (size_t asked = 0, got = 0; got < load->count; got++) {
        while (asked < load->count && asked - got <= half) {
            char request[48];
            snprintf(request, sizeof request, "{\"batch\":%zu}", half);
            MUST(natsConnection_PublishRequestString(connection,
                                                     "$JS.API.CONSUMER.MSG.NEXT." STREAM "." STREAM,
                                                     "_INBOX.bench", request));
            asked += half;
        }
        natsMsg *message;
        MUST(natsSubscription_NextMsg(&message, inbox, WAIT_MS));
        whole += (size_t)natsMsg_GetDataLength(message) == load->size;
        MUST(natsConnection_PublishString(connection, natsMsg_GetReply(message), "+ACK"));
        natsMsg_Destroy(message);
    }
    MUST(natsConnection_Flush(connection));
    natsConnection_Close(connection);
    natsSubscription_Destroy(inbox);
    natsConnection_Destroy(connection);
    return whole;
}
