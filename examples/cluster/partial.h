/* The totals of one chunk, on their way from a worker to the report. */
#ifndef CLUSTER_PARTIAL_H
#define CLUSTER_PARTIAL_H
#include "../access_log/report.h"
#include <flow/flow.h>

/* Counts the chunk at position `sequence` in its stream. The caller owns `*partial`. Any thread. */
flow_status_t count_chunk(flow_bytes_t *partial, const flow_bytes_t *chunk, uint64_t sequence);

typedef struct {
    uint64_t sequence, line_number;
    line_kind_t kind;
    char *name;
} complaint_t;

/* The sum of the chunks from 1 to `chunks`. */
typedef struct {
    totals_t totals;
    complaint_t complaints[MALFORMED_NAMED + 1]; /* the first malformed lines; the last is spare */
    uint64_t chunks, missing;
    bool *merged; /* for each chunk */
} summary_t;

/* False without memory. */
bool summary_init(summary_t *summary, uint64_t chunks);
/* Adds a partial, unless its chunk has been added already or is not one of the summary's. */
flow_status_t summary_merge(summary_t *summary, const flow_bytes_t *partial);
void summary_free(summary_t *summary);
#endif
