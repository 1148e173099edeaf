/** @file
 * Operators that keep a part of a flow. The rules of cold.h hold for all of these. */
#ifndef FLOW_SLICE_H
#define FLOW_SLICE_H
#include <flow/cold.h>
FLOW_BEGIN_API_

/** The first `count` items. The upstream is cancelled as soon as the last has been handled, and
 * with 0 it never starts. */
flow_t *flow_take(flow_t *flow, size_t count);

FLOW_END_API_
#endif
