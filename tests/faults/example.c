/* Linked into a second copy of each example, for examples.py. FAULT_NAME and FAULT_SPARED choose a
 * fault. Descriptor FAULT_REPORT is told "struck" at once, and at the exit what has been left and
 * how many chances each fault had. */
#include "support/faults.h"
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int report;

/* An example's own memory. */
WRAPPER(void *, malloc, (size_t size))
{
    return fault_strikes(FAULT_MEMORY, ENOMEM) ? NULL : __real_malloc(size);
}

WRAPPER(void *, calloc, (size_t count, size_t size))
{
    return fault_strikes(FAULT_MEMORY, ENOMEM) ? NULL : __real_calloc(count, size);
}

/* A process makes its keys only once, so this takes a process for each run. */
WRAPPER(int, pthread_key_create, (pthread_key_t * key, void (*destroy)(void *)))
{
    return fault_strikes(FAULT_MEMORY, ENOMEM) ? ENOMEM : __real_pthread_key_create(key, destroy);
}

/* It may be in a signal's handler. */
static void report_strike(void)
{
    static const char line[] = "struck\n";
    WITHOUT_FAULTS {
        if (write(report, line, strlen(line)) < 0)
            abort();
    }
}

static void report_end(void)
{
    for (const fault_t *fault = faults; fault->name; fault++)
        dprintf(report, "chances %s %ld\n", fault->name, fault_chances(fault->kind));
    if (fault_error())
        dprintf(report, "error %s\n", strerror(fault_error()));
    const char *left = fault_disarm();
    dprintf(report, "left %s\n", left ? left : "nothing");
}

static long number_in(const char *variable)
{
    return getenv(variable) ? strtol(getenv(variable), NULL, 10) : -1;
}

__attribute__((constructor)) static void arm_from_the_environment(void)
{
    const char *name = getenv("FAULT_NAME");
    const fault_t *fault = faults;
    while (fault->name && !(name && strcmp(fault->name, name) == 0))
        fault++;
    report = (int)number_in("FAULT_REPORT");
    fault_on_strike = report_strike;
    fault_arm(fault->name ? fault : NULL, number_in("FAULT_SPARED"));
    atexit(report_end);
}
