/* What has been counted so far. */
#ifndef ACCESS_LOG_TOTALS_H
#define ACCESS_LOG_TOTALS_H
#include "parse.h"
#include "tally.h"

/* 128 bits, since two sizes of 64 can overflow. */
typedef struct {
    uint64_t high, low;
} byte_count_t;

/* All zero is empty. */
typedef struct {
    uint64_t requests, malformed;
    byte_count_t bytes;
    uint64_t statuses[STATUS_LIMIT];
    tally_t clients, paths;
    tally_t hours; /* each key holds the int64_t at which an hour starts */
} totals_t;

/* Keeps nothing that points into the request's line. False without memory. */
bool totals_add(totals_t *totals, const request_t *request);

void totals_add_bytes(totals_t *totals, uint64_t bytes);

/* Adds `count` requests to the hour that `time` is in. False without memory. */
bool totals_add_to_hour(totals_t *totals, int64_t time, uint64_t count);

/* When the hour starts that a row of `hours` is for. */
int64_t totals_hour_of(const tally_row_t *row);

void totals_free(totals_t *totals);
#endif
