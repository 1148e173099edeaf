/* What children inherit from their scope. */
#ifndef FLOW_CORE_CONTEXT_H
#define FLOW_CORE_CONTEXT_H
#include "core/coroutine.h"

/* Immutable. It is held by the job or the body that changed it, and borrowed by their
 * descendants, which end first. */
typedef struct flow_context {
    flow_dispatcher_t *dispatcher;
    const char *name;
} flow_context_t;

/* What a job was launched with. */
const flow_context_t *flow_job_context(const flow_job_t *job);
/* What holds for the top frame. */
const flow_context_t *flow_context_of(flow_co_t *co);
#endif
