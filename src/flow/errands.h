/* The operators of <flow/concurrent.h>, under the name of one that is built on them. */
#ifndef FLOW_FLOW_ERRANDS_H
#define FLOW_FLOW_ERRANDS_H
#include <flow/cold.h>

flow_t *flow_run_unordered(const char *name, flow_t *flow, const flow_type_t *out,
                           size_t concurrency, flow_block_t per_item);
flow_t *flow_run_latest(const char *name, flow_t *flow, const flow_type_t *out,
                        flow_block_t per_item);
#endif
