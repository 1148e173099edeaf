#include "dispatch/service.h"
#include "dispatch/loop.h"
#include "platform/cause.h"
#include "platform/memory.h"
#include "platform/thread.h"
#include <flow/runtime.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static flow_service_t *started; /* the latest first */

/* Its threads are gone. Relaxed: so is everyone who could look. */
static void in_child_of_fork(void)
{
    pthread_mutex_init(&mutex, NULL);
    for (; started; started = started->next)
        atomic_store_explicit(&started->running, false, memory_order_relaxed);
}

static void set_up(void)
{
    pthread_atfork(NULL, NULL, in_child_of_fork);
}

flow_status_t flow_service_start(flow_service_t *service)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
    flow_status_t status = FLOW_OK;
    pthread_mutex_lock(&mutex);
    /* Relaxed: it changes only under the mutex. */
    if (!atomic_load_explicit(&service->running, memory_order_relaxed)) {
        status = service->start();
        if (status == FLOW_OK) {
            service->next = started;
            started = service;
            /* Release: pairs with flow_service_need(). */
            atomic_store_explicit(&service->running, true, memory_order_release);
        }
    }
    pthread_mutex_unlock(&mutex);
    return status;
}

static flow_service_t *take_started(void)
{
    pthread_mutex_lock(&mutex);
    flow_service_t *service = started;
    if (service)
        started = service->next;
    pthread_mutex_unlock(&mutex);
    return service;
}

flow_status_t flow_shutdown(void)
{
    if (flow_received_cause || flow_loop_current() || flow_thread_role())
        return flow_fail(FLOW_EMISUSE, "flow_shutdown: call it from a thread of the program's "
                                       "own, after every coroutine has ended");
    for (flow_service_t *service; (service = take_started());) {
        service->stop();
        /* Relaxed: the caller keeps other threads out until this call has returned. */
        atomic_store_explicit(&service->running, false, memory_order_relaxed);
    }
    /* Their caches cannot be taken from under them. */
    if (flow_thread_count())
        return flow_fail(FLOW_EMISUSE, "flow_shutdown: a pool or a single thread of the program's "
                                       "is still there; call flow_dispatcher_free first");
    flow_cause_forget();
    flow_memory_shutdown();
    return FLOW_OK;
}
