/* The scheduler. Each run draws how often it preempts. A preempted thread may also be put to sleep
 * for a while, since many races need one thread to stand still through all of another's call. */
#undef _FORTIFY_SOURCE /* its longjmp refuses to change stacks */
#include "explore/sim.h"
#include "platform/random.h"
#include <errno.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { STACK_BYTES = 256 << 10, LOCALS_BYTES = 1024, MOST_STEPS = 1000000 };
/* Only some runs look for data races, as that is slow. */
enum { RACE_FINDING_ONE_IN = 16 };

typedef enum { UNUSED, READY, WAITING, SETTLING, ENDED } state_t;

typedef struct {
    state_t state;
    const volatile void *key;
    flow_duration_t deadline;
    const char *what;
    void *(*main)(void *);
    void *arg;
    bool has_context;
    uintptr_t stack_in_use; /* from here up, while another thread runs */
    jmp_buf context;
    char locals[LOCALS_BYTES];
} thread_t;

/* The linker gathers every SIM_THREAD_LOCAL between these. */
extern char __start_sim_locals[], __stop_sim_locals[];
static char first_locals[LOCALS_BYTES];

/* The first is the caller of sim_run(), which is thread 1 on a stack like the others. */
static SIM_LASTING thread_t threads[SIM_THREADS];
static SIM_LASTING _Alignas(16) char stacks[SIM_THREADS][STACK_BYTES];
static thread_t *current; /* NULL outside a run */

static struct {
    uint64_t seed, draws;
    size_t threads;
    unsigned steps, next_switch, longest_turn;
    flow_duration_t skipped;
} run;

unsigned sim_random(unsigned bound)
{
    return (unsigned)((flow_random_bits(run.seed, run.draws++) >> 32) * bound >> 32);
}

flow_duration_t sim_random_span(void)
{
    return SIM_STEP_NS * (flow_duration_t)(1 + sim_random(2U << sim_random(10)));
}

flow_duration_t sim_now(void)
{
    return run.skipped + SIM_STEP_NS * (flow_duration_t)run.steps;
}

unsigned sim_steps(void)
{
    return run.steps;
}

/* ---- Switching ------------------------------------------------------------------------------- */

static size_t locals_size(void)
{
    return (uintptr_t)__stop_sim_locals - (uintptr_t)__start_sim_locals;
}

bool sim_is_thread_local(const volatile void *at)
{
    return (uintptr_t)at - (uintptr_t)__start_sim_locals < locals_size() || at == &errno;
}

static void serve(void);

/* Contexts are only for the first entry, since each swap of theirs is a system call. */
static _Noreturn void enter_afresh(thread_t *thread)
{
    static ucontext_t context;
    thread->has_context = true;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stacks[current - threads], .ss_size = STACK_BYTES};
    makecontext(&context, serve, 0);
    setcontext(&context);
    sim_fail("cannot switch stacks");
}

static void switch_to(thread_t *next)
{
    if (next == current)
        return;
    memcpy(current->locals, __start_sim_locals, locals_size());
    memcpy(__start_sim_locals, next->locals, locals_size());
    current->stack_in_use = (uintptr_t)__builtin_frame_address(0);
    if (_setjmp(current->context))
        return;
    current = next;
    if (!current->has_context)
        enter_afresh(current);
    _longjmp(current->context, 1);
}

static bool can_run(const thread_t *thread)
{
    return thread->state == READY || (thread->state == WAITING && thread->deadline <= sim_now());
}

static _Noreturn void report_hang(void)
{
    for (size_t i = 1; i < run.threads; i++)
        if (threads[i].state != UNUSED && threads[i].state != ENDED)
            fprintf(stderr, "thread %zu waits for %s\n", i, threads[i].what);
    sim_fail("a hang: every thread waits");
}

/* With no thread ready, the clock skips to the next deadline. */
static thread_t *first_to_wake(void)
{
    thread_t *first = NULL;
    for (thread_t *thread = threads + 1; thread < threads + run.threads; thread++)
        if (thread->state == WAITING && thread->deadline < (first ? first->deadline : FLOW_FOREVER))
            first = thread;
    if (first) {
        run.skipped += first->deadline - sim_now();
        return first;
    }
    if (threads[1].state != SETTLING)
        report_hang();
    return &threads[1];
}

int sim_yield(void)
{
    if (++run.steps > MOST_STEPS)
        sim_fail("a hang: threads keep running and never finish");
    thread_t *others[SIM_THREADS];
    unsigned count = 0;
    for (thread_t *thread = threads + 1; thread < threads + run.threads; thread++)
        if (thread != current && can_run(thread))
            others[count++] = thread;
    thread_t *next = count              ? others[sim_random(count)]
                     : can_run(current) ? current
                                        : first_to_wake();
    next->state = READY;
    run.next_switch = run.steps + 1 + sim_random(run.longest_turn);
    switch_to(next);
    return 0;
}

static void block(state_t state, const volatile void *key, flow_duration_t deadline,
                  const char *what)
{
    current->state = state;
    current->key = key;
    current->deadline = deadline;
    current->what = what;
    sim_yield();
}

void sim_wait(const volatile void *key, flow_duration_t deadline, const char *what)
{
    block(WAITING, key, deadline, what);
}

void sim_wake(const volatile void *key)
{
    for (size_t i = 1; i < run.threads; i++)
        if (threads[i].state == WAITING && threads[i].key == key)
            threads[i].state = READY;
}

void sim_sleep(flow_duration_t span)
{
    sim_wait(NULL, sim_now() + span, "its turn");
}

void sim_settle(void)
{
    block(SETTLING, NULL, FLOW_FOREVER, "the others to settle");
    for (size_t other = 2; other < run.threads; other++)
        sim_order(other, sim_self());
}

static bool is_on_dead_stack(const volatile void *at)
{
    uintptr_t offset = (uintptr_t)at - (uintptr_t)stacks;
    if (offset >= sizeof stacks)
        return false;
    const thread_t *owner = &threads[offset / STACK_BYTES];
    return owner != current && (uintptr_t)at < owner->stack_in_use;
}

void sim_step(const volatile void *next)
{
    if (++run.steps >= run.next_switch && current && current != threads) {
        if (sim_random(4) == 0)
            sim_sleep(sim_random_span() * (sim_random(16) ? 1 : 64));
        else
            sim_yield();
    }
    if (next && (sim_heap_is_freed(next) || is_on_dead_stack(next)))
        sim_fail("an atomic operation on memory that is gone");
}

/* ---- Threads --------------------------------------------------------------------------------- */

/* A stack serves one thread after another. */
static void serve(void)
{
    for (;;) {
        current->main(current->arg);
        sim_keys_destroy();
        current->state = ENDED;
        sim_wake(current);
        if (current == &threads[1])
            switch_to(threads);
        else
            sim_yield();
    }
}

int sim_create(pthread_t *thread, const pthread_attr_t *ignored, void *(*main)(void *), void *arg)
{
    (void)ignored;
    size_t index = 1;
    while (index < SIM_THREADS && threads[index].state != UNUSED)
        index++;
    EXPECT(index < SIM_THREADS);
    if (index == run.threads)
        run.threads++;
    threads[index].state = READY;
    threads[index].main = main;
    threads[index].arg = arg;
    memcpy(threads[index].locals, first_locals, locals_size());
    sim_order(sim_self(), index);
    sim_step(NULL); /* a thread may run before its maker knows its name */
    *thread = (pthread_t)index;
    return 0;
}

int sim_join(pthread_t thread, void **ignored)
{
    (void)ignored;
    thread_t *joined = &threads[(size_t)thread];
    EXPECT(joined->state != UNUSED && joined != current);
    while (joined->state != ENDED)
        sim_wait(joined, FLOW_FOREVER, "a thread to end");
    joined->state = UNUSED;
    sim_order(thread, sim_self());
    return 0;
}

bool sim_has_unjoined_thread(void)
{
    for (size_t index = 1; index < run.threads; index++)
        if (threads[index].state == ENDED)
            return true;
    return false;
}

pthread_t sim_self(void)
{
    return (pthread_t)(current - threads);
}

static void *run_scenario(void *scenario)
{
    (*(void (**)(void))scenario)();
    return NULL;
}

static void restore_statics(void)
{
    extern char __data_start[], _end[];
    static SIM_LASTING char *first;
    size_t size = (uintptr_t)_end - (uintptr_t)__data_start;
    if (!first) {
        first = malloc(size);
        EXPECT(first);
        memcpy(first, __data_start, size);
    }
    memcpy(__data_start, first, size);
}

void sim_run(uint64_t seed, void (*scenario)(void))
{
    restore_statics();
    current = threads;
    current->has_context = true;
    EXPECT(locals_size() <= LOCALS_BYTES);
    memcpy(first_locals, __start_sim_locals, locals_size());
    run.seed = flow_random_bits(0, seed);
    run.threads = 1;
    run.skipped = FLOW_SECONDS(1) + sim_random(1U << 30);
    run.longest_turn = 4U << sim_random(7);
    if (sim_random(RACE_FINDING_ONE_IN) == 0)
        sim_races_begin();
    pthread_t first;
    sim_create(&first, NULL, run_scenario, &scenario);
    switch_to(&threads[1]);
    sim_join(first, NULL);
    for (size_t i = 1; i < run.threads; i++)
        if (threads[i].state != UNUSED)
            sim_fail("a leak: a thread was never joined");
}
