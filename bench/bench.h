/* The workloads of peers/WORKLOADS.md. Each does `n` operations and stores its checksum. */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H
#include <flow/flow.h>

typedef flow_status_t workload_fn(int64_t n, int64_t *checksum);

/* channels.c. The forms with `_each` receive in a loop body instead of one call at a time. */
workload_fn rendezvous_1t, rendezvous_1t_each, buffered_1t, buffered_1t_each;
workload_fn pingpong_1t, pingpong_1t_each, select_1t, mpmc_pool, mpmc_pool_each, threads_spsc;

/* tasks.c */
workload_fn spawn_join;
flow_status_t parked_bytes(int64_t n, int64_t *checksum, double *bytes_each);

/* flows.c. `_plain` has ordinary stages; `_collect` also has flow_build and FLOW_COLLECT. */
workload_fn chain_pure, chain_plain, chain_collect, flatmap, boundary;

/* The two worker threads of the workloads that have a pool. */
flow_dispatcher_t *bench_pool(void);
#endif
