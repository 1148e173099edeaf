/* The buffers that a source reads into. Their size follows what the reads bring, so that a file
 * gets large ones and a quiet socket small ones. */
#ifndef FLOW_IO_CHUNKER_H
#define FLOW_IO_CHUNKER_H
#include <flow/bytes.h>

/* Makes `*bytes` a new buffer of `size` bytes, and returns them to be filled; NULL without memory.
 */
char *flow_bytes_allocate(flow_bytes_t *bytes, size_t size);

/* All zero is ready. Its owner gives up `chunk` in the end. */
typedef struct {
    size_t max_size; /* 0: the default */
    size_t next_size;
    flow_bytes_t chunk;
    char *room; /* the chunk's bytes, while it is being filled */
} flow_chunker_t;

/* Makes `chunk` a new buffer, to be filled through `room`. */
flow_status_t flow_chunker_begin(flow_chunker_t *chunker);
/* Cuts `chunk` to its first `used` bytes. For none, it holds no memory. */
void flow_chunker_end(flow_chunker_t *chunker, size_t used);
#endif
