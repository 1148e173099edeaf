/* What -fsanitize=thread makes the library call for each access to memory. These stand in for the
 * sanitizer's own run time. An atomic operation is a plain one between two steps, so memory is
 * sequentially consistent; the second step exposes the plain memory that is touched next. */
#include "explore/sim.h"

#define HOOK(type, name, ...)        \
    type __tsan_##name(__VA_ARGS__); \
    type __tsan_##name(__VA_ARGS__)
#define CALLER __builtin_return_address(0)

HOOK(void, init, void)
{
}

HOOK(void, func_entry, void *caller)
{
    (void)caller;
}

HOOK(void, func_exit, void)
{
}

/* ---- Plain accesses -------------------------------------------------------------------------- */

#define PLAIN(name, size, how, ...)            \
    HOOK(void, name, __VA_ARGS__)              \
    {                                          \
        if (sim_finds_races)                   \
            sim_access(at, size, how, CALLER); \
    }
#define PLAIN_OF(size)                                   \
    PLAIN(read##size, size, 0, const void *at)           \
    PLAIN(write##size, size, SIM_WRITES, const void *at) \
    PLAIN(unaligned_read##size, size, 0, const void *at) \
    PLAIN(unaligned_write##size, size, SIM_WRITES, const void *at)

PLAIN_OF(1)
PLAIN_OF(2)
PLAIN_OF(4)
PLAIN_OF(8)
PLAIN_OF(16)
PLAIN(read_range, size, 0, const void *at, size_t size)
PLAIN(write_range, size, SIM_WRITES, const void *at, size_t size)

HOOK(void *, memmove, void *to, const void *from, size_t size)
{
    if (sim_finds_races) {
        sim_access(from, size, 0, CALLER);
        sim_access(to, size, SIM_WRITES, CALLER);
    }
    return __builtin_memmove(to, from, size);
}

void *__tsan_memcpy(void *to, const void *from, size_t size)
    __attribute__((alias("__tsan_memmove")));

HOOK(void *, memset, void *to, int byte, size_t size)
{
    if (sim_finds_races)
        sim_access(to, size, SIM_WRITES, CALLER);
    return __builtin_memset(to, byte, size);
}

/* ---- Atomic operations ----------------------------------------------------------------------- */

typedef enum { LOADS, STORES, UPDATES } effect_t;

static void conclude(const volatile void *at, size_t size, effect_t effect, int order,
                     const void *caller)
{
    if (sim_finds_races) {
        if (effect != STORES && order != memory_order_relaxed && order != memory_order_release)
            sim_acquire(at);
        sim_access(at, size, SIM_ATOMIC | (effect == LOADS ? 0 : SIM_WRITES), caller);
        if (effect == STORES)
            sim_overwrite(at);
        if (effect != LOADS && order >= memory_order_release)
            sim_release(at);
    }
    sim_step(NULL);
}

#define UPDATE(bits, T, name, effect, operation)                \
    HOOK(T, atomic##bits##_##name, T *at, T operand, int order) \
    {                                                           \
        sim_step(at);                                           \
        T old = *at;                                            \
        *at operation operand;                                  \
        conclude(at, sizeof *at, effect, order, CALLER);        \
        return old;                                             \
    }

#define COMPARE(bits, T, name, may_succeed)                                                 \
    HOOK(bool, atomic##bits##_##name, T *at, T *expected, T desired, int order, int if_not) \
    {                                                                                       \
        sim_step(at);                                                                       \
        bool same = *at == *expected && (may_succeed);                                      \
        *expected = *at;                                                                    \
        if (same)                                                                           \
            *at = desired;                                                                  \
        conclude(at, sizeof *at, same ? UPDATES : LOADS, same ? order : if_not, CALLER);    \
        return same;                                                                        \
    }

#define ATOMICS(bits, T)                                                                      \
    HOOK(T, atomic##bits##_load, const T *at, int order)                                      \
    {                                                                                         \
        sim_step(at);                                                                         \
        T value = *at;                                                                        \
        conclude(at, sizeof *at, LOADS, order, CALLER);                                       \
        return value;                                                                         \
    }                                                                                         \
    UPDATE(bits, T, store, STORES, =)                                                         \
    UPDATE(bits, T, exchange, UPDATES, =)                                                     \
    UPDATE(bits, T, fetch_add, UPDATES, +=)                                                   \
    UPDATE(bits, T, fetch_sub, UPDATES, -=)                                                   \
    UPDATE(bits, T, fetch_and, UPDATES, &=)                                                   \
    UPDATE(bits, T, fetch_or, UPDATES, |=)                                                    \
    UPDATE(bits, T, fetch_xor, UPDATES, ^=)                                                   \
    COMPARE(bits, T, compare_exchange_strong, true)                                           \
    COMPARE(bits, T, compare_exchange_weak, sim_random(16) != 0)                              \
    HOOK(T, atomic##bits##_compare_exchange_val, T *at, T expected, T desired, int order,     \
         int if_not)                                                                          \
    {                                                                                         \
        __tsan_atomic##bits##_compare_exchange_strong(at, &expected, desired, order, if_not); \
        return expected;                                                                      \
    }

ATOMICS(8, uint8_t)
ATOMICS(16, uint16_t)
ATOMICS(32, uint32_t)
ATOMICS(64, uint64_t)

/* Orders nothing between threads. */
HOOK(void, atomic_signal_fence, int order)
{
    (void)order;
}
