/* Many items in one message. This is a stored format, which doc/scale-out.md defines: a release
 * that changes it writes a new version, and goes on reading the old ones. */
#ifndef FLOW_NATS_PACK_H
#define FLOW_NATS_PACK_H
#include <flow/bytes.h>

#define FLOW_NATS_PACK_HEADER "Flow-Pack"
#define FLOW_NATS_PACK_VERSION "1"

enum { FLOW_NATS_PACK_PREFIX = 4 }; /* what an item takes besides its bytes */

/* Writes `item`, which is below 4 GiB, and returns how many bytes that took. */
size_t flow_nats_pack_put(char *to, const flow_bytes_t *item);
/* NULL if all of `pack` can be read, or else what is wrong with it. */
const char *flow_nats_pack_problem(const char *version, const flow_bytes_t *pack);
/* A new slice for the item at `*offset` in a pack that has no problem. Moves `*offset` past it. */
flow_bytes_t flow_nats_pack_next(const flow_bytes_t *pack, size_t *offset);
#endif
