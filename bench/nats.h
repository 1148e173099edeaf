/* The contestants of nats-bench. Each connects, does all of its work, and closes. */
#ifndef BENCH_NATS_H
#define BENCH_NATS_H
#include <stddef.h>

#define STREAM "bench" /* which is also its subject, and the name of its consumer */

typedef struct {
    const char *url;
    const char *payload;
    size_t size, count;
} load_t;

/* Each returns how many items it has stored, or has received whole and acknowledged. */
typedef size_t contestant_t(const load_t *load);
contestant_t bare_publish, bare_fetch, bare_pull;
contestant_t libflow_publish, libflow_publish_packed, libflow_consume;

_Noreturn void give_up(const char *what, const char *why);
#endif
