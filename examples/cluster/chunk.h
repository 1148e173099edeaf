/* A piece of a log that a worker can count by itself:
 *
 *     the log's name, NUL, the number of the first line, NUL, lines that each end in LF
 */
#ifndef CLUSTER_CHUNK_H
#define CLUSTER_CHUNK_H
#include <flow/flow.h>

/* Takes over `lines`, and gathers them into chunks, which are flow_bytes_t too. Borrows `name`. */
flow_t *chunks_of(flow_t *lines, const char *name);

/* What is left to read of a chunk. It points into that. */
typedef struct {
    const char *name;
    uint64_t line_number; /* of the line that was read last */
    const char *at, *end;
} chunk_t;

/* False if `bytes` is no chunk. */
bool chunk_open(chunk_t *chunk, const flow_bytes_t *bytes);
/* False at the end. */
bool chunk_read_line(chunk_t *chunk, const char **line, size_t *size);
#endif
