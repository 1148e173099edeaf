/** @file
 * Operators that keep a part of a flow. The rules of cold.h hold for all of these. */
#ifndef FLOW_SLICE_H
#define FLOW_SLICE_H
#include <flow/cold.h>
FLOW_BEGIN_API_

/** The first `count` items. The upstream is cancelled as soon as the last has been handled, and
 * with 0 it never starts. */
flow_t *flow_take(flow_t *flow, size_t count);
/** The items before the first that `predicate` rejects. That one cancels the upstream. */
flow_t *flow_take_while(flow_t *flow, const flow_predicate_t *predicate, void *arg);
/** flow_transform() whose block ends with FLOW_RETURN_BOOL(). The first false cancels the upstream,
 * after what the block has emitted. A block that gives no answer is #FLOW_EMISUSE. */
flow_t *flow_transform_while(flow_t *flow, const flow_type_t *out, flow_block_t per_item);
/** Leaves a block that an operator has asked a question: `FLOW_RETURN_BOOL(*FLOW_ITEM(int) < 9);`
 */
#define FLOW_RETURN_BOOL(...) FLOW_RETURN(int, &(int){(__VA_ARGS__) ? 1 : 0})

/** All but the first `count` items. */
flow_t *flow_drop(flow_t *flow, size_t count);
/** The items from the first that `predicate` rejects. It is not asked again after that. */
flow_t *flow_drop_while(flow_t *flow, const flow_predicate_t *predicate, void *arg);

/** The first item, and each that is not flow_type_equal() to the last one emitted. It keeps a copy
 * of that, so move-only items are #FLOW_ETYPE. */
flow_t *flow_distinct_until_changed(flow_t *flow);
/** Like flow_distinct_until_changed(), but compares what `key_of` makes of the items. Both the
 * items and the keys may be move-only. */
flow_t *flow_distinct_until_changed_by(flow_t *flow, const flow_mapper_t *key_of, void *arg);

FLOW_END_API_
#endif
