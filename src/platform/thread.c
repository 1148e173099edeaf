#include "platform/thread.h"
#include "platform/compiler.h"
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static FLOW_THREAD_LOCAL flow_thread_role_t *own_role;

static void *thread_main(void *role)
{
    own_role = role;
#ifdef __linux__
    char name[16]; /* the kernel's limit */
    (void)snprintf(name, sizeof name, "%s", own_role->name);
    pthread_setname_np(pthread_self(), name);
#endif
    own_role->main(own_role);
    return NULL;
}

/* A thread inherits its mask, so it is never open to a signal. Faults stay open: blocked, they
 * would kill the process without running its handler. So does the profilers' timer. */
static int create_masked(pthread_t *thread, const pthread_attr_t *attributes,
                         flow_thread_role_t *role)
{
    static const int open[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof open / sizeof *open; i++)
        sigdelset(&blocked, open[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    int error = pthread_create(thread, attributes, thread_main, role);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

int flow_thread_try_start(pthread_t *thread, flow_thread_role_t *role)
{
    pthread_attr_t attributes;
    int error = pthread_attr_init(&attributes);
    if (error)
        return -error;
    if (role->stack_size)
        error = pthread_attr_setstacksize(&attributes,
                                          flow_max(role->stack_size, (size_t)PTHREAD_STACK_MIN));
    if (!error)
        error = create_masked(thread, &attributes, role);
    pthread_attr_destroy(&attributes);
    return -error;
}

flow_status_t flow_thread_start(pthread_t *thread, flow_thread_role_t *role)
{
    flow_status_t status = flow_thread_try_start(thread, role);
    if (status == FLOW_OK)
        return FLOW_OK;
    return flow_fail(status, "cannot start a thread for \"%s\": %s", role->name, strerror(-status));
}

flow_thread_role_t *flow_thread_role(void)
{
    return own_role;
}

size_t flow_core_count(void)
{
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(getpid(), sizeof allowed, &allowed) == 0)
        return (size_t)CPU_COUNT(&allowed);
#endif
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (size_t)online : 1;
}
