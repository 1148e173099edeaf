#include "platform/clock.h"
#include "platform/park.h"
#include "platform/spin.h"
#include "platform/thread.h"
#include "support/test.h"
#include <signal.h>

enum { THREADS = 4, INCREMENTS = 50000 };

static flow_spin_t lock;
static long total;

static void increment(flow_thread_role_t *role)
{
    (void)role;
    for (int i = 0; i < INCREMENTS; i++) {
        flow_spin_lock(&lock);
        total++;
        flow_spin_unlock(&lock);
    }
}

TEST(the_spin_lock_excludes)
{
    flow_thread_role_t role = {.main = increment, .name = "test"};
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        ck_assert_ok(flow_thread_start(&threads[i], &role));
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    ck_assert_int_eq(total, THREADS * INCREMENTS);
    ck_assert_uint_eq(flow_thread_count(), 0);
}

static atomic_uint word;

static void set_word(flow_thread_role_t *role)
{
    (void)role;
    word = 1;
    flow_unpark(&word);
}

TEST(parking_lasts_until_the_deadline_or_a_change)
{
    flow_duration_t deadline = flow_clock_now() + FLOW_MS(2);
    flow_park(&word, 0, deadline);
    ck_assert(flow_clock_reached(deadline));

    flow_thread_role_t role = {.main = set_word, .name = "test"};
    pthread_t thread;
    ck_assert_ok(flow_thread_start(&thread, &role));
    flow_park(&word, 0, FLOW_FOREVER);
    ck_assert_uint_eq(word, 1);
    pthread_join(thread, NULL);
}

static sigset_t mask;

static void read_mask(flow_thread_role_t *role)
{
    (void)role;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
}

TEST(the_librarys_threads_block_signals_but_not_faults)
{
    flow_thread_role_t role = {.main = read_mask, .name = "test"};
    pthread_t thread;
    ck_assert_ok(flow_thread_start(&thread, &role));
    pthread_join(thread, NULL);
    ck_assert(sigismember(&mask, SIGINT) && sigismember(&mask, SIGTERM) &&
              sigismember(&mask, SIGPIPE));
    ck_assert(!sigismember(&mask, SIGSEGV));
    read_mask(NULL);
    ck_assert(!sigismember(&mask, SIGTERM));
}

TEST(times_saturate_and_timeouts_round_up)
{
    ck_assert_int_eq(flow_time_add(5, FLOW_FOREVER - 1), FLOW_FOREVER);
    ck_assert_int_eq(flow_timeout_ms(0), 0);
    ck_assert_int_eq(flow_timeout_ms(1), 1);
    ck_assert_int_eq(flow_timeout_ms(FLOW_MS(7)), 7);
    ck_assert_int_eq(flow_timeout_ms(FLOW_FOREVER - 1), INT32_MAX);
    ck_assert_int_eq(flow_timeout_ms(FLOW_FOREVER), -1);
}
