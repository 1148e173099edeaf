#include "totals.h"
#include "timestamp.h"

bool totals_add(totals_t *totals, const request_t *request)
{
    totals->requests++;
    totals->statuses[request->status]++;
    totals->bytes.low += request->bytes;
    totals->bytes.high += totals->bytes.low < request->bytes;
    return tally_add(&totals->clients, &request->client, 1) &&
           tally_add(&totals->paths, &request->path, 1);
}

bool totals_add_to_hour(totals_t *totals, int64_t time, uint64_t count)
{
    int64_t start = time - time % HOUR;
    tally_key_t key = tally_key((const char *)&start, sizeof start);
    return tally_add(&totals->hours, &key, count);
}

void totals_free(totals_t *totals)
{
    tally_free(&totals->clients);
    tally_free(&totals->paths);
    tally_free(&totals->hours);
}
