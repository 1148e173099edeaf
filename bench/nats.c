/* nats-bench URL CONTESTANT COUNT SIZE: one run against the stream that nats.sh has made. Prints
 * the items a second, and the process's peak memory in KiB. */
#include "nats.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

static const struct {
    const char *name;
    contestant_t *run;
} contestants[] = {
    {"bare-publish", bare_publish},
    {"bare-fetch", bare_fetch},
    {"bare-pull", bare_pull},
    {"sink", libflow_publish},
    {"sink-packed", libflow_publish_packed},
    {"source", libflow_consume},
};

void give_up(const char *what, const char *why)
{
    fprintf(stderr, "nats-bench: %s: %s\n", what, why);
    exit(EXIT_FAILURE);
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    contestant_t *run = NULL;
    for (size_t i = 0; argc == 5 && i < sizeof contestants / sizeof *contestants; i++)
        if (strcmp(argv[2], contestants[i].name) == 0)
            run = contestants[i].run;
    if (!run)
        give_up("usage", "nats-bench URL CONTESTANT COUNT SIZE");
    size_t count = strtoul(argv[3], NULL, 10), size = strtoul(argv[4], NULL, 10);
    char *payload = calloc(size + 1, 1);
    if (!payload)
        give_up(argv[4], "no memory");

    double began = seconds();
    if (run(&(load_t){argv[1], payload, size, count}) != count)
        give_up(argv[2], "items are missing or damaged");
    double rate = (double)count / (seconds() - began);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%.0f %ld\n", rate, usage.ru_maxrss);
    free(payload);
    return EXIT_SUCCESS;
}
