/** @file
 * Operators that collect their upstream again when it fails. The rules of cold.h hold.
 *
 * They handle what flow_catch() would. Items that come again are delivered again. One that gives up
 * fails as the last try did. Memory does not grow with the number of tries. */
#ifndef FLOW_RETRY_H
#define FLOW_RETRY_H
#include <flow/channel.h>
#include <flow/lifecycle.h>
#include <flow/slice.h>
FLOW_BEGIN_API_

/** Says whether `failure` is worth another try. flow_error_message() works in it. */
typedef bool flow_retry_test_t(flow_status_t failure, void *arg);

/** Tries again at once, up to `retries` times, which may be #FLOW_UNLIMITED but not 0. `test` is
 * asked while retries are left; NULL accepts every failure. */
flow_t *flow_retry(flow_t *flow, size_t retries, flow_retry_test_t *test, void *arg);

/** Options of flow_retry_with_backoff(). What is left zero has its default. */
typedef struct {
    size_t size_;                /**< Set by FLOW_OPTIONS(). */
    flow_duration_t first_delay; /**< The wait before the first retry: 100 ms. */
    flow_duration_t max_delay;   /**< No wait is longer: 30 s, or `first_delay` if that is more. */
    double factor;               /**< From one wait to the next, at least 1: 2. */
    double jitter; /**< Up to this share, from 0 to 1, is taken off each wait at random: none. */
    uint64_t seed; /**< Makes the jitter repeatable. Without it each collection has its own. */
    flow_retry_test_t *test; /**< As for flow_retry(). */
    void *arg;               /**< Its `arg`. */
} flow_backoff_options_t;

/** flow_retry() with waits that grow. `options` are copied, and may be NULL. */
flow_t *flow_retry_with_backoff(flow_t *flow, size_t retries,
                                const flow_backoff_options_t *options);

/** Runs `decide` after each failure, and tries again if it ends with `FLOW_RETURN_BOOL(true)`. It
 * may suspend and emit, and has flow_upstream_outcome() and flow_retry_count() to go by. A block
 * that gives no answer is #FLOW_EMISUSE. */
flow_t *flow_retry_when(flow_t *flow, flow_block_t decide);
/** In the block of flow_retry_when(): how many retries this collection has made. Elsewhere 0. */
size_t flow_retry_count(flow_co_t *co);

FLOW_END_API_
#endif
