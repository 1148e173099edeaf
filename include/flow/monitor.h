/** @file
 * Watching a pipeline while it runs: see doc/watching.md. Any thread may call everything here.
 *
 *     flow_t *rows = flow_named(flow_map(lines, &parse, NULL), monitor, "parse");
 *     ...
 *     flow_snapshot_t *snapshot = flow_monitor_snapshot(monitor);
 *     flow_snapshot_print_table(snapshot, stderr);
 *     flow_snapshot_free(snapshot); */
#ifndef FLOW_MONITOR_H
#define FLOW_MONITOR_H
#include <flow/cold.h>
#include <stdio.h>
FLOW_BEGIN_API_

/** The counters of a pipeline's named stages. It is counted. */
typedef struct flow_monitor flow_monitor_t;

/** A monitor without stages, of which the caller owns one reference; NULL without memory. */
flow_monitor_t *flow_monitor_new(void);
/** Returns `monitor` with one more reference. Accepts NULL. */
flow_monitor_t *flow_monitor_ref(flow_monitor_t *monitor);
/** Gives up a reference. Accepts NULL. */
void flow_monitor_unref(flow_monitor_t *monitor);

/** Makes a stage of `monitor` out of the operators of `flow` that come after the last named ones.
 * If `flow` ends with a buffer, that is watched too, and fuses with no later one. `name` is copied,
 * and flows of one name add up. The result has a reference of its own to `monitor`. If that is NULL
 * it is `flow` itself, so an unwatched pipeline pays nothing. The rules of cold.h hold. */
flow_t *flow_named(flow_t *flow, flow_monitor_t *monitor, const char *name);

/** A monitor's counters at one moment. */
typedef struct flow_snapshot flow_snapshot_t;

/** One stage in a snapshot. Its times are summed over all collections, running ones too; on a
 * virtual clock, a wait counts once it has ended. Later versions may add fields at the end. */
typedef struct {
    const char *name; /**< What flow_named() was given. */
    uint64_t items;   /**< How many have left it. */
    flow_duration_t
        upstream; /**< Time until it had the next item: its own, or an earlier stage's. */
    flow_duration_t downstream; /**< Time until what comes after it had dealt with an item. */
    flow_duration_t own;        /**< The part of `upstream` that no earlier stage accounts for. */
    const size_t *inputs;       /**< The indices of the stages directly before it. */
    size_t input_count;         /**< How many those are. */
    bool is_bottleneck;         /**< No other stage, nor the collector, has taken more time. */
    bool is_buffer;  /**< The next three fields are set. `upstream` is time spent empty. */
    size_t depth;    /**< How many items the buffer holds. */
    size_t capacity; /**< How many it can. */
    /** Time that its upstream waited for room. Not measured where children send straight into the
     * buffer, as in flow_channel_flow() and flow_merge(). */
    flow_duration_t full;
} flow_stage_stats_t;

/** Reads the counters, without stopping the pipeline. The caller owns the result, which is NULL
 * without memory or for NULL. */
flow_snapshot_t *flow_monitor_snapshot(flow_monitor_t *monitor);
/** Frees a snapshot. Accepts NULL. */
void flow_snapshot_free(flow_snapshot_t *snapshot);
/** The stage at `index`, in the order of naming, which `snapshot` owns. NULL past the last. */
const flow_stage_stats_t *flow_snapshot_stage(const flow_snapshot_t *snapshot, size_t index);
/** Writes a table for people to read, whose form may change. Fails as the stream does, and with
 * `-ENOMEM` for a snapshot that is NULL. */
flow_status_t flow_snapshot_print_table(const flow_snapshot_t *snapshot, FILE *stream);
/** The same as a graph in Graphviz's language, with the bottleneck in red. */
flow_status_t flow_snapshot_print_graph(const flow_snapshot_t *snapshot, FILE *stream);

FLOW_END_API_
#endif
