#include "support/scenario.h"
#include <pthread.h>

enum { MAX_KEPT = 32 };
static flow_channel_t *channels[MAX_KEPT];
static flow_job_t *jobs[MAX_KEPT];
static size_t channel_count, job_count;

flow_channel_t *keep_channel(flow_channel_t *channel)
{
    ck_assert(channel && channel_count < MAX_KEPT);
    return channels[channel_count++] = channel;
}

void keep_job(flow_job_t *job)
{
    ck_assert(job && job_count < MAX_KEPT);
    jobs[job_count++] = job;
}

void free_kept(void)
{
    while (channel_count > 0) {
        flow_channel_unref(channels[--channel_count]);
        channels[channel_count] = NULL;
    }
    while (job_count > 0) {
        flow_job_unref(jobs[--job_count]);
        jobs[job_count] = NULL;
    }
}

typedef struct {
    flow_block_t block;
    flow_status_t status;
} small_run_t;

static void *run_there(void *arg)
{
    small_run_t *run = arg;
    run->status = flow_run_test(run->block);
    return NULL;
}

flow_status_t run_on_small_stack(flow_block_t block)
{
    small_run_t run = {block, FLOW_OK};
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    ck_assert_int_eq(pthread_create(&thread, &attributes, run_there, &run), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    return run.status;
}

const char *word_for(flow_status_t status)
{
    switch (status) {
    case FLOW_OK:
        return "ok";
    case FLOW_ECANCELLED:
        return "cancelled";
    case FLOW_EABORTED:
        return "aborted";
    case FLOW_ECLOSED:
        return "closed";
    case FLOW_EEMPTY:
        return "empty";
    default:
        return flow_error_message(status);
    }
}

int value_of(owned_t *item)
{
    int value = item->value;
    ck_assert_uint_ne(item->id, 0);
    owned_drop(item);
    return value;
}

FLOW_DEFINE(sleeper, (int ms, int value, const char *failure), (owned_t result))
{
    FLOW_DEFER {
        trace("%d:%s", self->value, word_for(flow_outcome(co)));
    }
    SLEEP(self->ms);
    if (self->failure)
        return flow_fail(FLOW_EUSER, "%s", self->failure);
    self->result = owned_new(self->value);
    FLOW_RETURN(owned_t, &self->result);
}
FLOW_END
