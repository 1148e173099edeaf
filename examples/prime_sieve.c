/* A sieve of chained producers: each prime that is found adds a stage that removes its multiples.
 * The stages never end by themselves. They are background children, which the scope cancels. */
#include <errno.h>
#include <flow/flow.h>
#include <stdio.h>

enum { PRIMES = 100 };

FLOW_FN(numbers_from, (long next), ())
{
    for (;; self->next++)
        FLOW_EMIT(&self->next);
}
FLOW_END

FLOW_FN(without_multiples, (flow_channel_t *numbers, long prime), (long number))
{
    FLOW_RECEIVE_EACH(self->numbers, &self->number) {
        if (self->number % self->prime != 0)
            FLOW_EMIT(&self->number);
    }
}
FLOW_END

FLOW_FN(print_primes, (), (flow_channel_t *stages[PRIMES], int found, long prime))
{
    /* This runs after the stages have ended, so they can borrow their channels. */
    FLOW_DEFER {
        for (int i = 0; i < PRIMES; i++)
            flow_channel_unref(self->stages[i]);
    }
    for (; self->found < PRIMES; self->found++) {
        self->stages[self->found] =
            flow_produce(flow_scope_of(co), FLOW_TYPE(long), FLOW_RENDEZVOUS,
                         self->found == 0 ? FLOW_BLOCK(numbers_from, .next = 2)
                                          : FLOW_BLOCK(without_multiples, .prime = self->prime,
                                                       .numbers = self->stages[self->found - 1]),
                         NULL);
        if (!self->stages[self->found])
            return -ENOMEM;
        FLOW_RECEIVE(self->stages[self->found], &self->prime);
        printf("%ld\n", self->prime);
    }
}
FLOW_END

int main(void)
{
    flow_status_t status = flow_run_blocking(FLOW_BLOCK(print_primes));
    if (status != FLOW_OK)
        fprintf(stderr, "prime_sieve: %s\n", flow_error_message(status));
    return status != FLOW_OK;
}
