/* Included ahead of each of the library's sources, this puts them on the simulated machine. Atomic
 * operations become plain ones between two steps, so memory is sequentially consistent. */
#ifndef TESTS_EXPLORE_INSTRUMENT_H
#define TESTS_EXPLORE_INSTRUMENT_H
#include "explore/sim.h"
#include "platform/compiler.h"
#include <sched.h>
#include <signal.h>
#include <unistd.h>

#undef FLOW_THREAD_LOCAL
#define FLOW_THREAD_LOCAL SIM_THREAD_LOCAL

#define pthread_create sim_create
#define pthread_join sim_join
#define pthread_self sim_self
#define __builtin_thread_pointer() ((void *)(sim_self() << 12))
#define pthread_once sim_once
#define pthread_atfork(before, in_parent, in_child) sim_atfork(before, in_parent, in_child)
#define pthread_mutex_lock sim_mutex_lock
#define pthread_mutex_unlock sim_mutex_unlock
#define pthread_key_create sim_key_create
#define pthread_setspecific sim_key_set
#define pthread_setname_np(thread, name) ((void)(name))
#define pthread_sigmask(how, set, before) ((void)(set), (void)(before))
#define clock_gettime sim_clock_gettime
#define sched_yield sim_yield
#define syscall sim_syscall

#define SIM_PLAIN(atomic) __typeof__((void)0, *(atomic))

/* The second step of each exposes the plain memory that is touched next. */
#define SIM_LOAD(atomic)                                                         \
    __extension__({                                                              \
        SIM_PLAIN(atomic) const *sim_from = (SIM_PLAIN(atomic) const *)(atomic); \
        sim_step(sim_from);                                                      \
        SIM_PLAIN(atomic) sim_seen = *sim_from;                                  \
        sim_step(NULL);                                                          \
        sim_seen;                                                                \
    })

/* Evaluates to the old value. */
#define SIM_UPDATE(atomic, operation, operand)                                              \
    __extension__({                                                                         \
        SIM_PLAIN(atomic) *sim_at = (SIM_PLAIN(atomic) *)(atomic), sim_operand = (operand); \
        sim_step(sim_at);                                                                   \
        SIM_PLAIN(atomic) sim_old = *sim_at;                                                \
        *sim_at operation sim_operand;                                                      \
        sim_step(NULL);                                                                     \
        sim_old;                                                                            \
    })

#define SIM_COMPARE(atomic, expected, desired, may_succeed)                                 \
    __extension__({                                                                         \
        SIM_PLAIN(atomic) *sim_at = (SIM_PLAIN(atomic) *)(atomic), sim_desired = (desired); \
        SIM_PLAIN(atomic) *sim_expected = (expected);                                       \
        sim_step(sim_at);                                                                   \
        bool sim_same = *sim_at == *sim_expected && (may_succeed);                          \
        *sim_expected = *sim_at;                                                            \
        if (sim_same)                                                                       \
            *sim_at = sim_desired;                                                          \
        sim_step(NULL);                                                                     \
        sim_same;                                                                           \
    })

#undef atomic_load_explicit
#undef atomic_store_explicit
#undef atomic_exchange_explicit
#undef atomic_fetch_add_explicit
#undef atomic_fetch_sub_explicit
#undef atomic_fetch_or_explicit
#undef atomic_fetch_and_explicit
#undef atomic_fetch_xor_explicit
#undef atomic_compare_exchange_strong_explicit
#undef atomic_compare_exchange_weak_explicit
#define atomic_load_explicit(at, order) SIM_LOAD(at)
#define atomic_store_explicit(at, value, order) ((void)SIM_UPDATE(at, =, value))
#define atomic_exchange_explicit(at, value, order) SIM_UPDATE(at, =, value)
#define atomic_fetch_add_explicit(at, value, order) SIM_UPDATE(at, +=, value)
#define atomic_fetch_sub_explicit(at, value, order) SIM_UPDATE(at, -=, value)
#define atomic_fetch_or_explicit(at, value, order) SIM_UPDATE(at, |=, value)
#define atomic_fetch_and_explicit(at, value, order) SIM_UPDATE(at, &=, value)
#define atomic_fetch_xor_explicit(at, value, order) SIM_UPDATE(at, ^=, value)
#define atomic_compare_exchange_strong_explicit(at, expected, desired, order, failure_order) \
    SIM_COMPARE(at, expected, desired, true)
#define atomic_compare_exchange_weak_explicit(at, expected, desired, order, failure_order) \
    SIM_COMPARE(at, expected, desired, sim_random(16) != 0)

/* These would take no step. */
#pragma GCC poison __atomic_load_n __atomic_store_n __atomic_exchange_n __atomic_compare_exchange_n
#pragma GCC poison __atomic_fetch_add __atomic_fetch_sub __atomic_fetch_or __atomic_fetch_and

#include "platform/park.h"
#include "platform/spin.h"
#include "platform/thread.h"

/* These depend on the clock, the kernel or the processor, so platform.c has its own. */
#pragma weak flow_park
#pragma weak flow_unpark
#pragma weak flow_spin_for
#pragma weak flow_back_off
#pragma weak flow_linger
#pragma weak flow_core_count
#endif
