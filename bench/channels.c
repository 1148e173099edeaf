#include "bench.h"
#include <errno.h>
#include <pthread.h>

enum { SIDES = 4 }; /* producers, and consumers, where there are several */

static flow_status_t open_channel(flow_channel_t **channel, size_t capacity)
{
    *channel = flow_channel_new(FLOW_TYPE(int64_t), capacity, NULL);
    return *channel ? FLOW_OK : -ENOMEM;
}

static flow_status_t ok_if_closed(flow_status_t status)
{
    return status == FLOW_ECLOSED ? FLOW_OK : status;
}

FLOW_FN(send_range, (flow_channel_t *channel, int64_t from, int64_t to), (int64_t i))
{
    for (self->i = self->from; self->i < self->to; self->i++)
        FLOW_SEND(self->channel, &self->i);
}
FLOW_END

/* Producer `p` of SIDES. */
#define SEND_SHARE(to_channel, p, n)                                           \
    FLOW_BLOCK(send_range, .channel = (to_channel), .from = (p) * (n) / SIDES, \
               .to = ((p) + 1) * (n) / SIDES)

FLOW_FN(drain, (flow_channel_t *channel, int64_t *total), (int64_t item, int64_t sum))
{
    for (;;) {
        flow_status_t status;
        FLOW_TRY(&status, flow_receive(co, self->channel, FLOW_SLOT(&self->item)));
        if (status != FLOW_OK) {
            *self->total = self->sum;
            return ok_if_closed(status);
        }
        self->sum += self->item;
    }
}
FLOW_END

/* Several of these may share a channel, since they end only once it is closed and empty. */
FLOW_FN(drain_each, (flow_channel_t *channel, int64_t *total), (int64_t item, int64_t sum))
{
    FLOW_CONSUME_EACH(self->channel, &self->item) {
        self->sum += self->item;
    }
    *self->total = self->sum;
}
FLOW_END

#define DRAIN(each, ...) \
    ((each) ? FLOW_BLOCK(drain_each, __VA_ARGS__) : FLOW_BLOCK(drain, __VA_ARGS__))

FLOW_FN(one_to_one, (int64_t n, size_t capacity, bool each, int64_t *sum), (flow_channel_t *channel))
{
    FLOW_DEFER {
        flow_channel_unref(self->channel);
    }
    FLOW_CHECK(open_channel(&self->channel, self->capacity));
    FLOW_LAUNCH(DRAIN(self->each, .channel = self->channel, .total = self->sum));
    FLOW_CALL(send_range, .channel = self->channel, .to = self->n);
    flow_channel_close(self->channel, FLOW_OK);
}
FLOW_END

flow_status_t rendezvous_1t(int64_t n, int64_t *checksum)
{
    return flow_run_blocking(FLOW_BLOCK(one_to_one, .n = n, .sum = checksum));
}

flow_status_t rendezvous_1t_each(int64_t n, int64_t *checksum)
{
    return flow_run_blocking(FLOW_BLOCK(one_to_one, .n = n, .each = true, .sum = checksum));
}

flow_status_t buffered_1t(int64_t n, int64_t *checksum)
{
    return flow_run_blocking(FLOW_BLOCK(one_to_one, .n = n, .capacity = 64, .sum = checksum));
}

flow_status_t buffered_1t_each(int64_t n, int64_t *checksum)
{
    return flow_run_blocking(
        FLOW_BLOCK(one_to_one, .n = n, .capacity = 64, .each = true, .sum = checksum));
}

FLOW_FN(reply, (flow_channel_t *ping, flow_channel_t *pong), (int64_t item))
{
    for (;;) {
        flow_status_t status;
        FLOW_TRY(&status, flow_receive(co, self->ping, FLOW_SLOT(&self->item)));
        if (status != FLOW_OK)
            return ok_if_closed(status);
        self->item++;
        FLOW_SEND(self->pong, &self->item);
    }
}
FLOW_END

FLOW_FN(reply_each, (flow_channel_t *ping, flow_channel_t *pong), (int64_t item))
{
    FLOW_CONSUME_EACH(self->ping, &self->item) {
        self->item++;
        FLOW_SEND(self->pong, &self->item);
    }
}
FLOW_END

FLOW_FN(pingpong, (int64_t n, bool each, int64_t *sum),
        (flow_channel_t *ping, flow_channel_t *pong, int64_t i, int64_t answer))
{
    FLOW_DEFER {
        flow_channel_unref(self->ping);
        flow_channel_unref(self->pong);
    }
    FLOW_CHECK(open_channel(&self->ping, FLOW_RENDEZVOUS));
    FLOW_CHECK(open_channel(&self->pong, FLOW_RENDEZVOUS));
    FLOW_LAUNCH(self->each ? FLOW_BLOCK(reply_each, .ping = self->ping, .pong = self->pong)
                           : FLOW_BLOCK(reply, .ping = self->ping, .pong = self->pong));
    for (; self->i < self->n; self->i++) {
        FLOW_SEND(self->ping, &self->i);
        FLOW_RECEIVE(self->pong, &self->answer);
        *self->sum += self->answer;
    }
    flow_channel_close(self->ping, FLOW_OK);
}
FLOW_END

flow_status_t pingpong_1t(int64_t n, int64_t *checksum)
{
    return flow_run_blocking(FLOW_BLOCK(pingpong, .n = n, .sum = checksum));
}

flow_status_t pingpong_1t_each(int64_t n, int64_t *checksum)
{
    return flow_run_blocking(FLOW_BLOCK(pingpong, .n = n, .each = true, .sum = checksum));
}

FLOW_FN(select_four, (int64_t n, int64_t *sum),
        (flow_channel_t *channels[SIDES], flow_selected_t selected, int64_t i, int64_t item))
{
    FLOW_DEFER {
        for (int p = 0; p < SIDES; p++)
            flow_channel_unref(self->channels[p]);
    }
    for (int p = 0; p < SIDES; p++) {
        FLOW_CHECK(open_channel(&self->channels[p], 64));
        FLOW_LAUNCH(SEND_SHARE(self->channels[p], p, self->n));
    }
    for (; self->i < self->n; self->i++) {
        FLOW_SELECT(&self->selected, flow_case_receive(self->channels[0], FLOW_SLOT(&self->item)),
                    flow_case_receive(self->channels[1], FLOW_SLOT(&self->item)),
                    flow_case_receive(self->channels[2], FLOW_SLOT(&self->item)),
                    flow_case_receive(self->channels[3], FLOW_SLOT(&self->item)));
        *self->sum += self->item;
    }
}
FLOW_END

flow_status_t select_1t(int64_t n, int64_t *checksum)
{
    return flow_run_blocking(FLOW_BLOCK(select_four, .n = n, .sum = checksum));
}

FLOW_FN(many_to_many, (int64_t n, bool each, int64_t *sum),
        (flow_channel_t *channel, int64_t sums[SIDES]))
{
    FLOW_DEFER {
        flow_channel_unref(self->channel);
    }
    FLOW_CHECK(open_channel(&self->channel, 1024));
    FLOW_WITH_DISPATCHER(bench_pool()) {
        for (int c = 0; c < SIDES; c++)
            FLOW_LAUNCH(DRAIN(self->each, .channel = self->channel, .total = &self->sums[c]));
        FLOW_SCOPE {
            for (int p = 0; p < SIDES; p++)
                FLOW_LAUNCH(SEND_SHARE(self->channel, p, self->n));
        }
        flow_channel_close(self->channel, FLOW_OK);
    }
    for (int c = 0; c < SIDES; c++)
        *self->sum += self->sums[c];
}
FLOW_END

flow_status_t mpmc_pool(int64_t n, int64_t *checksum)
{
    return flow_run_blocking(FLOW_BLOCK(many_to_many, .n = n, .sum = checksum));
}

flow_status_t mpmc_pool_each(int64_t n, int64_t *checksum)
{
    return flow_run_blocking(FLOW_BLOCK(many_to_many, .n = n, .each = true, .sum = checksum));
}

typedef struct {
    flow_channel_t *channel;
    int64_t n;
} sender_t;

static void *send_from_thread(void *arg)
{
    const sender_t sender = *(sender_t *)arg;
    flow_status_t status = FLOW_OK;
    for (int64_t i = 0; i < sender.n && status == FLOW_OK; i++)
        status = flow_send_blocking(sender.channel, FLOW_SLOT(&i), FLOW_FOREVER);
    flow_channel_close(sender.channel, status);
    return NULL;
}

static flow_status_t drain_from_thread(flow_channel_t *channel, int64_t *total)
{
    flow_status_t status;
    int64_t item, sum = 0;
    while ((status = flow_receive_blocking(channel, FLOW_SLOT(&item), FLOW_FOREVER)) == FLOW_OK)
        sum += item;
    *total = sum;
    flow_channel_cancel(channel); /* after a failure, frees the sender */
    return ok_if_closed(status);
}

flow_status_t threads_spsc(int64_t n, int64_t *checksum)
{
    sender_t sender = {.n = n};
    pthread_t thread;
    flow_status_t status = open_channel(&sender.channel, 1024);
    if (status == FLOW_OK)
        status = -pthread_create(&thread, NULL, send_from_thread, &sender);
    if (status == FLOW_OK) {
        status = drain_from_thread(sender.channel, checksum);
        pthread_join(thread, NULL);
    }
    flow_channel_unref(sender.channel);
    return status;
}
