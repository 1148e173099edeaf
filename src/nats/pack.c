#include "nats/pack.h"
#include <arpa/inet.h>
#include <string.h>

size_t flow_nats_pack_put(char *to, const flow_bytes_t *item)
{
    uint32_t size = htonl((uint32_t)item->size);
    memcpy(to, &size, FLOW_NATS_PACK_PREFIX);
    if (item->size)
        memcpy(to + FLOW_NATS_PACK_PREFIX, item->data, item->size);
    return FLOW_NATS_PACK_PREFIX + item->size;
}

static size_t size_at(const flow_bytes_t *pack, size_t offset)
{
    uint32_t size;
    memcpy(&size, pack->data + offset, FLOW_NATS_PACK_PREFIX);
    return ntohl(size);
}

const char *flow_nats_pack_problem(const char *version, const flow_bytes_t *pack)
{
    if (strcmp(version, FLOW_NATS_PACK_VERSION) != 0)
        return "is packed in a version that this release cannot read";
    for (size_t offset = 0; offset < pack->size;) {
        size_t left = pack->size - offset;
        if (left < FLOW_NATS_PACK_PREFIX || size_at(pack, offset) > left - FLOW_NATS_PACK_PREFIX)
            return "is packed, but ends in the middle of an item";
        offset += FLOW_NATS_PACK_PREFIX + size_at(pack, offset);
    }
    return NULL;
}

flow_bytes_t flow_nats_pack_next(const flow_bytes_t *pack, size_t *offset)
{
    size_t start = *offset + FLOW_NATS_PACK_PREFIX, size = size_at(pack, *offset);
    *offset = start + size;
    return flow_bytes_slice(pack, start, size);
}
