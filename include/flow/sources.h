/** @file
 * Where flows begin. The rules of cold.h hold for all of these. */
#ifndef FLOW_SOURCES_H
#define FLOW_SOURCES_H
#include <flow/channel.h>
#include <flow/cold.h>
FLOW_BEGIN_API_

/** The items of `type` that `producer` emits. It runs anew in each collection, in the collector's
 * coroutine, with a fresh copy of its arguments. What it owns is released with the flow. */
flow_t *flow_build(const flow_type_t *type, flow_block_t producer);
/** The `int64_t`s from `from` up to `to`, which is left out. */
flow_t *flow_range(int64_t from, int64_t to);
/** Copies the `count` items at `items` now, and emits copies of those. Fails with #FLOW_ETYPE if
 * the type is move-only. */
flow_t *flow_from_array(const flow_type_t *type, const void *items, size_t count);
/** Receives from `channel` until it is closed, and fails with its cause if it has one: Kotlin's
 * `receiveAsFlow`. It takes a reference of its own. Each item goes to one collector, and one that
 * stops leaves the channel open with the items that it has not reached. */
flow_t *flow_from_channel(flow_channel_t *channel);

FLOW_END_API_
#endif
