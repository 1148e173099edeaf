/* Requests to JetStream's API, for flow_nats_attempt(). They block. */
#ifndef FLOW_NATS_JETSTREAM_H
#define FLOW_NATS_JETSTREAM_H
#include "nats/link.h"

/* The outcome of a request that has just ended with `status` and `code`. Its message says that one
 * cannot `verb` the thing called `name`. */
flow_status_t flow_nats_api_outcome(const flow_nats_link_t *link, natsStatus status, jsErrCode code,
                                    const char *verb, const char *name);

/* -EAGAIN if the answer about `name` came from a replica without a leader, which is not to be
 * believed. */
flow_status_t flow_nats_check_leader(const flow_nats_link_t *link, const jsClusterInfo *cluster,
                                     const char *name);

/* Fails with -ENOENT unless a stream takes `subject`. Sets `*is_it` to whether that is `stream`. */
flow_status_t flow_nats_find_stream(const flow_nats_link_t *link, const char *subject,
                                    const char *stream, bool *is_it);
#endif
