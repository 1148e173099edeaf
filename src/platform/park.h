/* Putting a thread to sleep on a word of memory. */
#ifndef FLOW_PLATFORM_PARK_H
#define FLOW_PLATFORM_PARK_H
#include <flow/base.h>
#include <stdatomic.h>

/* Sleeps while `*word` is `value`, until the clock reads `deadline` at most. Orders no memory. */
void flow_park(atomic_uint *word, unsigned value, flow_duration_t deadline);
/* Call after changing `*word`. Only the address is used, so the word may be gone by now. */
void flow_unpark(atomic_uint *word);
#endif
