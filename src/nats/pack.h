/* Many items in one message. This is a stored format, which doc/scale-out.md defines: a release
 * that changes it writes a new version, and goes on reading the old ones. */
#ifndef FLOW_NATS_PACK_H
#define FLOW_NATS_PACK_H
#include <flow/bytes.h>

#define FLOW_NATS_PACK_HEADER "Flow-Pack"
#define FLOW_NATS_PACK_VERSION "1"

enum {
    FLOW_NATS_PACK_START = 4,  /* where the first item is, after the mark */
    FLOW_NATS_PACK_PREFIX = 4, /* what an item takes besides its bytes */
};

/* The size of a pack of `size` bytes, which is 0 before its first item, once it has `item` too. */
size_t flow_nats_pack_size_with(size_t size, const flow_bytes_t *item);
/* Adds `item`, which is below 4 GiB, to such a pack. */
void flow_nats_pack_put(char *pack, size_t size, const flow_bytes_t *item);

/* Whether the header is worth looking for, which takes the client as long as all the rest. */
bool flow_nats_pack_is_marked(const flow_bytes_t *data);
/* NULL if all of a marked pack can be read, or else what is wrong with it. */
const char *flow_nats_pack_problem(const char *version, const flow_bytes_t *pack);
/* A new slice for the item at `*offset` in a pack that has no problem. Moves `*offset` past it. */
flow_bytes_t flow_nats_pack_next(const flow_bytes_t *pack, size_t *offset);
#endif
