/** @file
 * The way in: running a coroutine from a plain thread. */
#ifndef FLOW_RUN_H
#define FLOW_RUN_H
#include <flow/job.h>
FLOW_BEGIN_API_

/** Takes `block`, runs it on this thread, which its children share, and returns its outcome once
 * they have all ended. Called from a coroutine on this thread's event loop, it keeps that loop
 * running. From one on any other dispatcher but flow_dispatcher_io() it fails with
 * #FLOW_EMISUSE. */
flow_status_t flow_run_blocking(flow_block_t block);
/** flow_run_blocking() on a virtual clock, which starts at 0 and jumps to each timer. */
flow_status_t flow_run_test(flow_block_t block);

FLOW_END_API_
#endif
