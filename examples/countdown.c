/* The smallest program: a coroutine that sleeps without holding its thread. */
#include <flow/flow.h>
#include <stdio.h>

/* `left` is read after a suspension, so it lives in `self`. */
FLOW_FN(countdown, (int from), (int left))
{
    for (self->left = self->from; self->left > 0; self->left--) {
        printf("%d\n", self->left);
        FLOW_AWAIT(flow_delay(co, FLOW_MS(100)));
    }
    puts("lift-off");
}
FLOW_END

int main(void)
{
    flow_status_t status = flow_run_blocking(FLOW_BLOCK(countdown, .from = 3));
    if (status != FLOW_OK)
        fprintf(stderr, "countdown: %s\n", flow_error_message(status));
    return status != FLOW_OK;
}
