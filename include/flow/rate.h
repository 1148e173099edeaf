/** @file
 * Operators that go by the clock. The rules of cold.h hold for all of these. */
#ifndef FLOW_RATE_H
#define FLOW_RATE_H
#include <flow/cold.h>
FLOW_BEGIN_API_

/** The items that no newer one follows within `quiet`. A pending item is emitted at once when the
 * upstream completes, and dropped if it fails. With 0 everything passes; less is #FLOW_EMISUSE. */
flow_t *flow_debounce(flow_t *flow, flow_duration_t quiet);

FLOW_END_API_
#endif
