/* Making the calls of a history on the real objects. */
#ifndef TESTS_EXPLORE_CALLS_H
#define TESTS_EXPLORE_CALLS_H
#include "explore/history.h"

typedef struct {
    history_t history;
    unsigned events, values;
    wide_t items[ACTORS][MOST_CASES][MOST_ITEMS]; /* those of the calls under way */
    flow_channel_t *channels[CHANNELS];
    flow_mutex_t *mutex; /* the lock is one of these three */
    flow_semaphore_t *semaphore;
    flow_rwlock_t *rwlock;
    flow_job_t *job;
    flow_job_t *coroutines[ACTORS]; /* NULL for a plain thread */
} stage_t;

/* Makes the actor's next call, which has been filled in, from a plain thread. */
void call_blocking(stage_t *stage, unsigned actor);
/* The same in a coroutine. */
FLOW_DECLARE(call_suspending, (stage_t *stage, unsigned actor));
#endif
