#include "support/sweep.h"
#include <stdio.h>
#include <stdlib.h>

/* Returns whether the fault struck. */
static bool run_once(flow_status_t (*trial)(const void *arg), const void *arg, const fault_t *fault,
                     long spared)
{
    const char *name = fault ? fault->name : "no fault";
    if (getenv("FAULTS_VERBOSE"))
        fprintf(stderr, "%s %ld\n", name, spared);
    fault_arm(fault, spared);
    flow_status_t status = trial(arg);
    bool may_fail = fault && fault->kind != FAULT_INTERRUPT && fault->kind != FAULT_SHORT;
    if (status != FLOW_OK && !(may_fail && status == -fault_error()))
        ck_abort_msg("%s %ld: failed with %d (%.2000s), after error %d was injected", name, spared,
                     status, flow_error_message(status), fault_error());
    const char *left = fault_disarm();
    if (items_alive() != 0)
        left = "an item is left, or a deferred body did not run";
    if (left)
        ck_abort_msg("%s %ld: %s", name, spared, left);
    return fault_error() != 0;
}

void sweep_faults(flow_status_t (*trial)(const void *arg), const void *arg)
{
    long chances[FAULT_KINDS], strikes = 0;
    run_once(trial, arg, NULL, 0);
    for (int kind = 0; kind < FAULT_KINDS; kind++)
        chances[kind] = fault_chances(kind);
    for (const fault_t *fault = faults; fault->name; fault++) {
        /* With threads the number of chances varies, so one run without a strike is not the end. */
        bool struck = chances[fault->kind] > 0;
        for (long spared = 0; struck || spared < chances[fault->kind]; spared++)
            strikes += struck = run_once(trial, arg, fault, spared);
    }
    ck_assert_msg(strikes > 0, "no fault had a chance");
}
