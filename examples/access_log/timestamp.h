/* Reads a request's time, which looks like 17/May/2015:10:05:03 +0200. */
#ifndef ACCESS_LOG_TIMESTAMP_H
#define ACCESS_LOG_TIMESTAMP_H
#include <stdbool.h>
#include <stdint.h>

enum { TIMESTAMP_SIZE = 26, MINUTE = 60, HOUR = 60 * MINUTE };

/* Reads TIMESTAMP_SIZE bytes as seconds since 1970, in UTC. False for NULL, for another form, and
 * for an earlier time. */
bool parse_timestamp(const char *text, int64_t *seconds);
#endif
