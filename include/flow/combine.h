/** @file
 * Operators that make one flow of several. The rules of cold.h hold for all of these. */
#ifndef FLOW_COMBINE_H
#define FLOW_COMBINE_H
#include <flow/cold.h>
FLOW_BEGIN_API_

/** The items of `first`, and then those of `second`, which must be of the same type. */
flow_t *flow_concat(flow_t *first, flow_t *second);

FLOW_END_API_
#endif
