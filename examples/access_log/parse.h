/* Reads one line of an access log:
 *
 *     client ... [time] "request" status bytes ...
 */
#ifndef ACCESS_LOG_PARSE_H
#define ACCESS_LOG_PARSE_H
#include "tally.h"

enum { STATUS_LIMIT = 1000 };

typedef struct {
    tally_key_t client;
    tally_key_t path; /* the request's second word up to `?`, or `-` */
    const char *time; /* see timestamp.h; NULL if it has another length */
    uint64_t bytes;
    unsigned status; /* below STATUS_LIMIT */
} request_t;

typedef enum {
    LINE_BLANK,
    LINE_REQUEST,
    /* The rest are malformed. */
    LINE_NOT_TEXT,
    LINE_NO_REQUEST,
    LINE_OPEN_QUOTE,
    LINE_BAD_STATUS,
    LINE_BAD_BYTES,
    LINE_SEVERAL,
} line_kind_t;

/* For LINE_REQUEST, fills `*request`, which points into `line`. Any thread. */
line_kind_t parse_line(const char *line, size_t size, request_t *request);

/* What is wrong with a malformed line. */
const char *line_problem(line_kind_t kind);
#endif
