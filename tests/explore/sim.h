/* A simulated machine. Its threads take turns on one real thread, as a seed decides, and its clock
 * counts their steps. So scenarios may share plain variables, and a seed always runs alike. */
#ifndef TESTS_EXPLORE_SIM_H
#define TESTS_EXPLORE_SIM_H
#include <flow/base.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

enum { SIM_STEP_NS = 10, SIM_THREADS = 16 };

/* Runs `scenario` as the first thread. It must join every thread that it starts. Each run begins
 * with the program's static variables as the first found them, so no run depends on an earlier one.
 */
void sim_run(uint64_t seed, void (*scenario)(void));
/* A variable with this is exempt, since it lies outside the data segment. */
#define SIM_LASTING _Thread_local
unsigned sim_random(unsigned bound);
flow_duration_t sim_now(void);
/* How many steps this run has taken. */
unsigned sim_steps(void);
/* A span of time from one step to about a thousand. */
flow_duration_t sim_random_span(void);

/* Reports the failure and its seed, and ends the process. */
_Noreturn void sim_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
#define EXPECT(condition) \
    ((condition) ? (void)0 : sim_fail("%s:%d: expected %s", __FILE__, __LINE__, #condition))

/* ---- Taking turns ---- */

/* Another thread may run here. `next`, unless NULL, is about to be used and must still exist. */
void sim_step(const volatile void *next);
/* Another thread runs here if any can. */
int sim_yield(void);
/* Sleeps until sim_wake() is given `key`, or until `deadline`. `what` is for reports of hangs. */
void sim_wait(const volatile void *key, flow_duration_t deadline, const char *what);
void sim_wake(const volatile void *key);
void sim_sleep(flow_duration_t span);
/* Sleeps until every other thread has ended or waits with no deadline. */
void sim_settle(void);
/* One that has ended, which ThreadSanitizer would report as a leak. */
bool sim_has_unjoined_thread(void);

/* ---- What stands in for the system ---- */

int sim_create(pthread_t *thread, const pthread_attr_t *ignored, void *(*main)(void *), void *arg);
int sim_join(pthread_t thread, void **ignored);
pthread_t sim_self(void);
int sim_once(pthread_once_t *once, void (*set_up)(void));
int sim_atfork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void));
int sim_mutex_lock(pthread_mutex_t *mutex);
int sim_mutex_unlock(pthread_mutex_t *mutex);
int sim_key_create(pthread_key_t *key, void (*destructor)(void *));
int sim_key_set(pthread_key_t key, const void *value);
/* Calls the destructors of the keys that this thread has set. */
void sim_keys_destroy(void);
int sim_clock_gettime(clockid_t ignored, struct timespec *now);

/* A variable with this has a value for each simulated thread, but one address for them all. */
#define SIM_THREAD_LOCAL __attribute__((section("sim_locals")))
bool sim_is_thread_local(const volatile void *at);

/* ---- Data races ---- */

/* Looks for them for the rest of this run. */
void sim_races_begin(void);
extern bool sim_finds_races;
enum { SIM_WRITES = 1, SIM_ATOMIC = 2 };
/* Only while sim_finds_races. */
void sim_access(const volatile void *at, size_t size, unsigned how, const void *caller);
/* What came before a release of `key` is ordered before what follows a later acquire, unless the
 * key is overwritten in between. Sleeping and waking order nothing. */
void sim_release(const volatile void *key);
void sim_acquire(const volatile void *key);
void sim_overwrite(const volatile void *key);
/* Orders what one thread has done before what another will do. */
void sim_order(pthread_t earlier, pthread_t later);

/* ---- Memory ---- */

/* Makes the library allocate from a heap that never reuses a block within a run. */
void sim_heap_install(void);
bool sim_heap_is_freed(const volatile void *at);
/* Fails if a block is left, or was written out of bounds or after its free. */
void sim_heap_check(void);
#endif
