/* Times the workloads, and prints rows in the format of peers/WORKLOADS.md. */
#include "bench.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { RUNS = 5, QUICK_DIVISOR = 1000, EXIT_USAGE = 2 };

/* What each checksum must be, worked out without libflow. */
static int64_t sum_below(int64_t n)
{
    return n * (n - 1) / 2;
}

static int64_t sum_up_to(int64_t n)
{
    return sum_below(n + 1);
}

static int64_t count(int64_t n)
{
    return n;
}

typedef struct {
    const char *workload, *implementation;
    int64_t n;
    workload_fn *run; /* NULL for parked_bytes, which is not timed */
    int64_t (*expected)(int64_t n);
} row_t;

/* parked_bytes is first, since memory that others freed would hide its growth. */
static const row_t rows[] = {
    {"parked_bytes", "libflow", 1000000, NULL, count},
    {"rendezvous_1t", "libflow", 1000000, rendezvous_1t, sum_below},
    {"rendezvous_1t", "libflow-each", 1000000, rendezvous_1t_each, sum_below},
    {"buffered_1t", "libflow", 2000000, buffered_1t, sum_below},
    {"buffered_1t", "libflow-each", 2000000, buffered_1t_each, sum_below},
    {"pingpong_1t", "libflow", 500000, pingpong_1t, sum_up_to},
    {"pingpong_1t", "libflow-each", 500000, pingpong_1t_each, sum_up_to},
    {"select_1t", "libflow", 1000000, select_1t, sum_below},
    {"mpmc_pool", "libflow", 2000000, mpmc_pool, sum_below},
    {"mpmc_pool", "libflow-each", 2000000, mpmc_pool_each, sum_below},
    {"threads_spsc", "libflow", 2000000, threads_spsc, sum_below},
    {"spawn_join", "libflow", 1000000, spawn_join, sum_below},
};
enum { ROW_COUNT = sizeof rows / sizeof *rows };

flow_dispatcher_t *bench_pool(void)
{
    return flow_dispatcher_default();
}

static double nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static flow_status_t run_once(const row_t *row, int64_t n, int64_t *checksum, double *figure)
{
    *checksum = 0;
    if (!row->run)
        return parked_bytes(n, checksum, figure);
    double start = nanoseconds();
    flow_status_t status = row->run(n, checksum);
    *figure = (nanoseconds() - start) / (double)n;
    return status;
}

static flow_status_t measure(const row_t *row, int64_t n)
{
    size_t warm_ups = row->run ? 1 : 0, runs = row->run ? RUNS : 1;
    int64_t checksum = 0, expected = row->expected(n);
    double figures[1 + RUNS];
    for (size_t i = 0; i < warm_ups + runs; i++) {
        flow_status_t status = run_once(row, n, &checksum, &figures[i]);
        if (status != FLOW_OK)
            return status;
        if (checksum != expected)
            return flow_fail(FLOW_EUSER, "the checksum is %" PRId64 ", not %" PRId64, checksum,
                             expected);
    }
    qsort(figures + warm_ups, runs, sizeof *figures, ascending);
    printf("%s\t%s\t%" PRId64 "\t%.2f\t%" PRId64 "\n", row->workload, row->implementation, n,
           figures[warm_ups + runs / 2], checksum);
    fflush(stdout);
    return FLOW_OK;
}

static void list_workloads(FILE *out)
{
    for (size_t i = 0; i < ROW_COUNT; i++)
        if (i == 0 || strcmp(rows[i].workload, rows[i - 1].workload) != 0)
            fprintf(out, "%s\n", rows[i].workload);
}

static int usage(FILE *out, int code)
{
    fputs("usage: flow-bench [--quick] [WORKLOAD...]\n"
          "  --quick  a thousandth of the work, to check the results and not to time them\n"
          "  --list   print the workloads, which are:\n",
          out);
    list_workloads(out);
    return code;
}

/* Marks the rows of `workload`. False if there is none. */
static bool choose(const char *workload, bool chosen[static ROW_COUNT])
{
    bool known = false;
    for (size_t i = 0; i < ROW_COUNT; i++)
        if (strcmp(rows[i].workload, workload) == 0)
            known = chosen[i] = true;
    return known;
}

int main(int argc, char **argv)
{
    bool chosen[ROW_COUNT] = {false}, all = true;
    int64_t divisor = 1;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--quick") == 0) {
            divisor = QUICK_DIVISOR;
        } else if (strcmp(argv[i], "--list") == 0) {
            list_workloads(stdout);
            return EXIT_SUCCESS;
        } else if (strcmp(argv[i], "--help") == 0) {
            return usage(stdout, EXIT_SUCCESS);
        } else if (choose(argv[i], chosen)) {
            all = false;
        } else {
            fprintf(stderr, "flow-bench: unknown workload: %s\n", argv[i]);
            return usage(stderr, EXIT_USAGE);
        }
    }
    for (size_t i = 0; i < ROW_COUNT; i++) {
        flow_status_t status = all || chosen[i] ? measure(&rows[i], rows[i].n / divisor) : FLOW_OK;
        if (status != FLOW_OK) {
            fprintf(stderr, "flow-bench: %s, %s: %s\n", rows[i].workload, rows[i].implementation,
                    flow_error_message(status));
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}
