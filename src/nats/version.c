#include <flow/nats.h>

const char *flow_nats_version(void)
{
    return FLOW_VERSION;
}
