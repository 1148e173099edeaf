#include <flow/version.h>

const char *flow_version(void)
{
    return FLOW_VERSION;
}

int flow_version_number(void)
{
    return FLOW_VERSION_NUMBER;
}
