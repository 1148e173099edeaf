/* Prints a plain local after an await that does not have to wait: the mistake that FLOW_DEBUG is
 * for. */
#include <flow/flow.h>
#include <stdio.h>

FLOW_FN(forget, (), ())
{
    volatile int local = 42;
    FLOW_AWAIT(flow_delay(co, 0));
    printf("%d\n", local); /* flow-lint: allow */ /* NOLINT */
}
FLOW_END

int main(void)
{
    return flow_run_blocking(FLOW_BLOCK(forget)) != FLOW_OK;
}
