/* Coroutines and calls that do one thing to a channel of owned_t, and trace how it went. */
#ifndef TESTS_CHANNEL_ACTORS_H
#define TESTS_CHANNEL_ACTORS_H
#include "support/scenario.h"

/* These last until the scenario has ended. */
flow_channel_t *channel_of(size_t capacity);
flow_channel_t *dropping_channel_of(size_t capacity, flow_overflow_t overflow);

/* flow_try_send() of a new item, which must be taken only on success. */
flow_status_t offer(flow_channel_t *channel, int value);
/* Buffers the items `from` to `to`. */
void fill(flow_channel_t *channel, int from, int to);
/* Traces every item that needs no wait, and then why there are no more. */
void drain(flow_channel_t *channel);

/* Traces "sent1", or "1:closed". */
FLOW_DECLARE(sender, (flow_channel_t *channel, int value));
/* Traces "a=1", or "a:closed". */
FLOW_DECLARE(receiver, (flow_channel_t *channel, const char *name));
#endif
