/* Finds accesses that the library's own atomic orderings and locks leave unordered, with a vector
 * clock for each thread and each atomic variable. */
#include "explore/sim.h"
#include <string.h>

enum { GRANULE = 8, CELLS = 1 << 14, REMEMBERED = 4, SIGNALS = 1 << 13 };

typedef struct {
    uint32_t of[SIM_THREADS];
} moment_t;

typedef struct {
    uint32_t time, place;
    uint8_t thread, bytes, how; /* a bit for each byte; SIM_WRITES and SIM_ATOMIC */
} access_t;

/* The tables last, so an entry counts only in the run that made it. */
typedef struct {
    uintptr_t at;
    uint64_t run;
} tag_t;

/* Some of the accesses to a granule. One that is pushed out can only hide a race. */
static SIM_LASTING struct cell {
    tag_t tag;
    access_t accesses[REMEMBERED];
} cells[CELLS];

static SIM_LASTING struct signal {
    tag_t tag;
    moment_t released;
} signals[SIGNALS];

static SIM_LASTING uint64_t run;
static moment_t clocks[SIM_THREADS];
bool sim_finds_races;

void sim_races_begin(void)
{
    sim_finds_races = true;
    run++;
    for (size_t thread = 0; thread < SIM_THREADS; thread++)
        clocks[thread].of[thread] = 1;
}

static size_t hash(uintptr_t at)
{
    return (size_t)(at / GRANULE + (at >> 16) * 2477);
}

/* ---- Order ----------------------------------------------------------------------------------- */

static void join(moment_t *to, const moment_t *from)
{
    for (size_t i = 0; i < SIM_THREADS; i++)
        to->of[i] = to->of[i] > from->of[i] ? to->of[i] : from->of[i];
}

static moment_t *released_at(const volatile void *key)
{
    tag_t tag = {(uintptr_t)key, run};
    for (size_t probes = 0;; probes++) {
        EXPECT(probes < SIGNALS);
        struct signal *signal = &signals[(hash(tag.at) + probes) % SIGNALS];
        if (signal->tag.run != run)
            *signal = (struct signal){.tag = tag};
        if (signal->tag.at == tag.at)
            return &signal->released;
    }
}

void sim_acquire(const volatile void *key)
{
    if (sim_finds_races)
        join(&clocks[sim_self()], released_at(key));
}

void sim_release(const volatile void *key)
{
    if (!sim_finds_races)
        return;
    size_t thread = sim_self();
    join(released_at(key), &clocks[thread]);
    clocks[thread].of[thread]++;
}

void sim_overwrite(const volatile void *key)
{
    if (sim_finds_races)
        *released_at(key) = (moment_t){0};
}

void sim_order(pthread_t earlier, pthread_t later)
{
    join(&clocks[later], &clocks[earlier]);
    clocks[earlier].of[earlier]++;
}

/* ---- Accesses -------------------------------------------------------------------------------- */

static void access_granule(uintptr_t at, access_t now)
{
    struct cell *cell = &cells[hash(at) % CELLS];
    if (cell->tag.at != at || cell->tag.run != run)
        *cell = (struct cell){.tag = {at, run}};
    access_t *replaced = &cell->accesses[(now.time + now.bytes) % REMEMBERED];
    for (access_t *old = cell->accesses; old < cell->accesses + REMEMBERED; old++) {
        bool ordered = old->time <= clocks[now.thread].of[old->thread];
        if (!ordered && old->bytes & now.bytes && (old->how | now.how) & SIM_WRITES &&
            !(old->how & now.how & SIM_ATOMIC))
            sim_fail("a data race; addr2line -fi knows its places as %#x and %#x", old->place,
                     now.place);
        if (ordered && !(old->bytes & ~now.bytes) && !(old->how & ~now.how & SIM_WRITES)) {
            old->bytes = old->how = 0;
            replaced = old;
        }
    }
    *replaced = now;
}

void sim_access(const volatile void *at, size_t size, unsigned how, const void *caller)
{
    extern const char __executable_start[];
    if (!size || sim_is_thread_local(at))
        return;
    if (sim_heap_is_freed(at))
        sim_fail("a use of memory that has been freed");
    uint8_t thread = (uint8_t)sim_self();
    access_t now = {clocks[thread].of[thread],
                    (uint32_t)((uintptr_t)caller - 1 - (uintptr_t)__executable_start), thread, 0,
                    (uint8_t)how};
    for (uintptr_t from = (uintptr_t)at, end = from + size, next; from < end; from = next) {
        uintptr_t granule = from - from % GRANULE;
        next = end < granule + GRANULE ? end : granule + GRANULE;
        now.bytes = (uint8_t)(((1U << (next - from)) - 1) << (from - granule));
        access_granule(granule, now);
    }
}
