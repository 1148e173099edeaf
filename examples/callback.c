/* Turning an API that calls back into a suspending call that can be cancelled. */
#include <errno.h>
#include <flow/flow.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

/* ---- A library that knows nothing of libflow ---- */

typedef struct {
    const char *word;
    void (*done)(void *arg, int error); /* called once, on a thread of the library's */
    void *arg;
    size_t length;
    atomic_bool aborted;
} lookup_t;

static void *look_up(void *arg)
{
    lookup_t *lookup = arg;
    while (strcmp(lookup->word, "forever") == 0 && !atomic_load(&lookup->aborted))
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    lookup->length = strlen(lookup->word);
    lookup->done(lookup->arg, atomic_load(&lookup->aborted) ? ECANCELED : 0);
    return NULL;
}

static void lookup_start(lookup_t *lookup)
{
    pthread_t thread;
    int error = pthread_create(&thread, NULL, look_up, lookup);
    if (error)
        lookup->done(lookup->arg, error);
    else
        pthread_detach(thread);
}

/* ---- The wrapper ---- */

static void on_done(void *continuation, int error)
{
    flow_resume(continuation, error == ECANCELED ? FLOW_ECANCELLED : -error);
}

static void start(flow_continuation_t *continuation, void *arg)
{
    lookup_t *lookup = arg;
    lookup->done = on_done;
    lookup->arg = continuation;
    lookup_start(lookup);
}

static void cancel(void *lookup)
{
    atomic_store(&((lookup_t *)lookup)->aborted, true);
}

/* flow_suspend always waits for the callback, so the library may use `self->lookup` until then. */
FLOW_FN(length_of, (const char *word), (lookup_t lookup))
{
    self->lookup.word = self->word;
    FLOW_AWAIT(flow_suspend(co, start, cancel, &self->lookup));
    FLOW_RETURN(size_t, &self->lookup.length);
}
FLOW_END

/* ---- Its user ---- */

FLOW_FN(ask, (), (size_t length, flow_status_t status))
{
    FLOW_CALL_INTO(&self->length, length_of, .word = "coroutine");
    printf("coroutine: %zu\n", self->length);
    FLOW_CATCHING(&self->status) {
        FLOW_WITH_TIMEOUT(FLOW_MS(20)) {
            FLOW_CALL_INTO(&self->length, length_of, .word = "forever");
        }
    }
    printf("forever: %s\n", flow_error_message(self->status));
}
FLOW_END

int main(void)
{
    flow_status_t status = flow_run_blocking(FLOW_BLOCK(ask));
    if (status != FLOW_OK)
        fprintf(stderr, "callback: %s\n", flow_error_message(status));
    return status != FLOW_OK;
}
