/* What the tests of descriptors share. */
#ifndef TESTS_IO_SUPPORT_H
#define TESTS_IO_SUPPORT_H
#include "support/faults.h"
#include "support/test.h"
#include <flow/flow.h>

/* Runs `block` on this thread's loop if `place` is even, and otherwise on the pool. */
enum { PLACES = 2 };
flow_status_t run_at(int place, flow_block_t block);

/* What is written to `to` can be read from `from`. */
typedef struct {
    int from, to;
} link_t;
enum { BLOCKING_PIPE, NON_BLOCKING_PIPE, BLOCKING_SOCKETS, LINK_KINDS };
link_t link_new(int kind);
void link_close(link_t link);

/* A test that runs for each kind of link at each place: link_new(_i / PLACES), run_at(_i, ...). */
#define TEST_LINKS(name) TEST_LOOP(name, (PLACES * LINK_KINDS))

/* Makes an empty folder the current one until the test ends. Later calls do nothing. */
void enter_scratch(void);
void put(int fd, const char *text);
/* Writes to the file at `path`, which fopen() opens with `mode`. */
void put_file(const char *path, const char *mode, const char *text);

/* The byte at `offset` of a long test stream. */
static inline char pattern_at(size_t offset)
{
    return (char)(offset % 251);
}
/* The first `size` bytes of that stream, to be freed. */
char *pattern_new(size_t size);
/* Reads `fd` to its end, which must be after `size` bytes of the stream. */
FLOW_DECLARE(expect_pattern, (int fd, size_t size));

/* Traces each item of a flow of bytes as [text]. */
FLOW_DECLARE(trace_bytes, (flow_t *flow));
#endif
