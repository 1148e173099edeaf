/* For the search for deadlocks. */
#ifndef FLOW_CORE_SUSPEND_H
#define FLOW_CORE_SUSPEND_H
#include <flow/function.h>

/* The top frame of a coroutine that waits for flow_resume(). */
extern const flow_fn_t flow_suspend_fn;
#endif
