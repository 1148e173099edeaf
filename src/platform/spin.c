#include "platform/spin.h"
#include "platform/clock.h"
#include <sched.h>

/* Waits are measured by the clock, since a pause takes from 1 to 150 cycles by the processor. */
enum {
    FIRST_WAIT_NS = 125,
    SPIN_ROUNDS = 7, /* doubling each time: 16 microseconds in all */
    YIELD_ROUNDS = 16,
    SLEEP_NS = 50000,
    LINGER_STEP_NS = 100,
    LINGER_YIELD_EVERY = 16,
    LINGER_ROUNDS = 128
};

static void relax(void)
{
#if defined __x86_64__ || defined __i386__
    __builtin_ia32_pause();
#elif defined __aarch64__
    __asm__ volatile("isb");
#endif
}

void flow_spin_for(int64_t span)
{
    flow_duration_t end = flow_clock_now() + span;
    do
        relax();
    while (flow_clock_now() < end);
}

/* Doubling leaves the lock, and its cache line, with one thread for a run of sections. Sleeping
 * lets a holder of lower priority run, which yielding may not. */
void flow_back_off(unsigned *round)
{
    if (*round >= SPIN_ROUNDS + YIELD_ROUNDS) {
        nanosleep(&(struct timespec){.tv_nsec = SLEEP_NS}, NULL);
        return;
    }
    if (*round < SPIN_ROUNDS)
        flow_spin_for((int64_t)FIRST_WAIT_NS << *round);
    else
        sched_yield();
    ++*round;
}

bool flow_linger(unsigned *round)
{
    if (*round >= LINGER_ROUNDS)
        return false;
    /* The thread that has the work may be waiting for this very core. */
    if (++*round % LINGER_YIELD_EVERY == 0)
        sched_yield();
    else
        flow_spin_for(LINGER_STEP_NS);
    return true;
}

void flow_spin_lock_contended(flow_spin_t *spin)
{
    unsigned round = 0;
    /* Relaxed: only a hint that the exchange is worth trying. Acquire: as in flow_spin_lock(). */
    do
        flow_back_off(&round);
    while (atomic_load_explicit(&spin->held, memory_order_relaxed) ||
           atomic_exchange_explicit(&spin->held, true, memory_order_acquire));
}
