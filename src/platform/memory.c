/* Each thread keeps up to two batches of free blocks of each size class. A thread that frees more
 * than it allocates leaves whole batches in the depot, where one that is short finds them. It also
 * keeps the last few large blocks, such as read buffers, which malloc would give back to the system
 * only to fault them in again. */
#include "platform/memory.h"
#include "platform/chain.h"
#include "platform/spin.h"
#include <flow/runtime.h>
#include <pthread.h>
#include <stdlib.h>

/* Class sizes end in 8, so that with malloc's header they fill its steps of 16. Up to SMALL_MAX
 * they step by 16, and then by a quarter of each power of two. */
enum {
    HEADER = 8,
    SMALL_LOG = 10,
    SMALL_MAX = (1 << SMALL_LOG) + HEADER,
    SMALL_CLASSES = (1 << SMALL_LOG) / 16 + 1,
    CACHED_LOG = 14,
    CACHED_MAX = (1 << CACHED_LOG) + HEADER,
    CLASSES = SMALL_CLASSES + 4 * (CACHED_LOG - SMALL_LOG),
    BATCH_BYTES = 16 << 10,
    BATCH_BLOCKS = 64,
    DEPOT_BATCHES = 256,
    LARGE_MIN = 128 << 10,
    LARGE_MAX = 2 << 20,
    LARGE_BLOCKS = 4
};

typedef struct block {
    struct block *next;
    struct block *next_batch; /* in the depot, of a batch's first block */
} block_t;

typedef struct {
    block_t *first;
    size_t room; /* blocks that `first` lacks to be a whole batch */
} bin_t;

typedef struct cache {
    bin_t bins[CLASSES];
    block_t *spares[CLASSES]; /* each a whole batch, or NULL */
    flow_link_t link;
    struct cache **owner;
} cache_t;

/* With neither blocks nor room, it sends a thread without a cache down the slow paths. */
static cache_t no_cache;
static FLOW_THREAD_LOCAL cache_t *own_cache = &no_cache;
static FLOW_THREAD_LOCAL bool exiting;

typedef struct {
    void *at;
    size_t size;
} large_t;

static struct {
    flow_spin_t lock;
    block_t *batches[CLASSES];
    size_t batch_count;
    large_t large[LARGE_BLOCKS];
    size_t next_large;
    flow_chain_t caches;
} depot;

static flow_allocator_t replacement;
static atomic_bool in_use; /* relaxed: only tells flow_set_allocator() of a misuse */
static pthread_key_t exit_key;
static bool may_cache;

static size_t small_class(size_t size)
{
    return (size + HEADER - 1) / 16;
}

static inline size_t class_of(size_t size)
{
    if (FLOW_LIKELY(size <= SMALL_MAX))
        return small_class(size);
    size_t last = size - HEADER - 1;
    size_t log = (size_t)(63 - __builtin_clzll(last));
    return SMALL_CLASSES + 4 * (log - SMALL_LOG) + (last >> (log - 2)) % 4;
}

static size_t class_size(size_t index)
{
    if (index < SMALL_CLASSES)
        return flow_max(index * 16 + HEADER, sizeof(block_t));
    size_t step = index - SMALL_CLASSES;
    return ((5 + step % 4) << (SMALL_LOG - 2 + step / 4)) + HEADER;
}

static size_t batch_length(size_t index)
{
    return flow_min(BATCH_BYTES / class_size(index) + 1, BATCH_BLOCKS);
}

static void free_blocks(block_t *block)
{
    for (block_t *next; block; block = next) {
        next = block->next;
        free(block);
    }
}

/* ---- The depot ------------------------------------------------------------------------------- */

static void lock_depot(void)
{
    flow_spin_lock(&depot.lock);
}

static void unlock_depot(void)
{
    flow_spin_unlock(&depot.lock);
}

static void deposit(size_t index, block_t *batch)
{
    lock_depot();
    bool fits = depot.batch_count < DEPOT_BATCHES;
    if (fits) {
        batch->next_batch = depot.batches[index];
        depot.batches[index] = batch;
        depot.batch_count++;
    }
    unlock_depot();
    if (!fits)
        free_blocks(batch);
}

static block_t *withdraw(size_t index)
{
    lock_depot();
    block_t *batch = depot.batches[index];
    if (batch) {
        depot.batches[index] = batch->next_batch;
        depot.batch_count--;
    }
    unlock_depot();
    return batch;
}

static bool is_large(size_t size)
{
    return size >= LARGE_MIN && size <= LARGE_MAX && may_cache;
}

/* Takes an empty place, or else the places in turn. */
static void deposit_large(large_t block)
{
    lock_depot();
    for (size_t i = 0; i < LARGE_BLOCKS && depot.large[depot.next_large].at; i++)
        depot.next_large = (depot.next_large + 1) % LARGE_BLOCKS;
    void *displaced = depot.large[depot.next_large].at;
    depot.large[depot.next_large] = block;
    depot.next_large = (depot.next_large + 1) % LARGE_BLOCKS;
    unlock_depot();
    free(displaced);
}

static void *withdraw_large(size_t size)
{
    void *block = NULL;
    lock_depot();
    for (large_t *kept = depot.large; !block && kept < depot.large + LARGE_BLOCKS; kept++)
        if (kept->size == size) {
            block = kept->at;
            *kept = (large_t){0};
        }
    unlock_depot();
    return block;
}

/* ---- A cache's life -------------------------------------------------------------------------- */

static void free_cache_and_unlock(cache_t *cache)
{
    flow_chain_remove(&depot.caches, &cache->link);
    *cache->owner = &no_cache;
    unlock_depot();
    for (size_t index = 0; index < CLASSES; index++) {
        free_blocks(cache->bins[index].first);
        free_blocks(cache->spares[index]);
    }
    free(cache);
}

static void on_thread_exit(void *unused)
{
    (void)unused;
    exiting = true;
    lock_depot(); /* a shutdown may be taking the cache just now */
    if (own_cache == &no_cache)
        unlock_depot();
    else
        free_cache_and_unlock(own_cache);
}

/* The other threads are gone, and may have left their caches half changed. */
static void in_child_of_fork(void)
{
    depot.caches = (flow_chain_t){0};
    if (own_cache != &no_cache)
        flow_chain_append(&depot.caches, &own_cache->link);
    unlock_depot();
}

/* Weak, so that it is found also when only the program is built with AddressSanitizer. */
extern int flow_asan_probe(const volatile void *) __asm__("__asan_address_is_poisoned")
    __attribute__((weak, visibility("default")));

bool flow_memory_is_checked;

/* Before a program's own constructors, which may allocate. */
__attribute__((constructor(101))) static void look_for_checkers(void)
{
    const char *preloaded = getenv("LD_PRELOAD");
    flow_memory_is_checked =
        flow_asan_probe || (preloaded && strstr(preloaded, "vgpreload_memcheck"));
}

static void set_up(void)
{
    may_cache = !flow_memory_is_checked && pthread_key_create(&exit_key, on_thread_exit) == 0 &&
                pthread_atfork(lock_depot, unlock_depot, in_child_of_fork) == 0;
}

/* Whether blocks of this size are rounded up to a class: the same answer on every thread. */
static bool is_cached(size_t size)
{
    if (own_cache == &no_cache) {
        static pthread_once_t once = PTHREAD_ONCE_INIT;
        pthread_once(&once, set_up);
        if (!atomic_load_explicit(&in_use, memory_order_relaxed))
            atomic_store_explicit(&in_use, true, memory_order_relaxed);
    }
    return size <= CACHED_MAX && may_cache && !replacement.allocate;
}

static bool have_cache(void)
{
    if (own_cache != &no_cache)
        return true;
    cache_t *cache = exiting ? NULL : calloc(1, sizeof *cache);
    if (!cache || pthread_setspecific(exit_key, &no_cache) != 0) {
        free(cache);
        return false;
    }
    for (size_t index = 0; index < CLASSES; index++)
        cache->bins[index].room = batch_length(index);
    cache->owner = &own_cache;
    own_cache = cache;
    lock_depot();
    flow_chain_append(&depot.caches, &cache->link);
    unlock_depot();
    return true;
}

void flow_memory_shutdown(void)
{
    for (lock_depot(); depot.caches.first; lock_depot())
        free_cache_and_unlock(FLOW_CONTAINER(depot.caches.first, cache_t, link));
    for (large_t *kept = depot.large; kept < depot.large + LARGE_BLOCKS; kept++) {
        free(kept->at);
        *kept = (large_t){0};
    }
    unlock_depot();
    for (size_t index = 0; index < CLASSES; index++)
        for (block_t *batch; (batch = withdraw(index));)
            free_blocks(batch);
    atomic_store_explicit(&in_use, false, memory_order_relaxed);
}

flow_status_t flow_set_allocator(const flow_allocator_t *allocator)
{
    flow_allocator_t given;
    flow_read_options(&given, sizeof given, allocator);
    if (allocator && !(given.allocate && given.release))
        return flow_fail(FLOW_EMISUSE, "flow_set_allocator: give both allocate and release");
    if (atomic_load_explicit(&in_use, memory_order_relaxed))
        return flow_fail(FLOW_EMISUSE, "flow_set_allocator: the library has already allocated; "
                                       "call this first, or right after flow_shutdown");
    replacement = given;
    return FLOW_OK;
}

/* ---- Blocks ---------------------------------------------------------------------------------- */

static void *take(bin_t *bin)
{
    block_t *block = bin->first;
    bin->first = block->next;
    bin->room++;
    return block;
}

static void put(bin_t *bin, block_t *block)
{
    block->next = bin->first;
    bin->first = block;
    bin->room--;
}

FLOW_OUTLINE void *alloc_slowly(size_t size)
{
    if (!is_cached(size)) {
        if (size > PTRDIFF_MAX)
            return NULL;
        size = flow_max(size, 1);
        if (replacement.allocate)
            return replacement.allocate(size, replacement.arg);
        void *kept = is_large(size) ? withdraw_large(size) : NULL;
        return kept ? kept : malloc(size);
    }
    size_t index = class_of(size);
    if (!have_cache())
        return malloc(class_size(index));
    bin_t *bin = &own_cache->bins[index];
    if (!bin->first) {
        block_t *spare = own_cache->spares[index];
        own_cache->spares[index] = NULL;
        bin->first = spare ? spare : withdraw(index);
        if (!bin->first)
            return malloc(class_size(index));
        bin->room = 0;
    }
    return take(bin);
}

FLOW_OUTLINE void free_slowly(void *block, size_t size)
{
    if (replacement.release) {
        replacement.release(block, flow_max(size, 1), replacement.arg);
        return;
    }
    if (is_large(size)) {
        deposit_large((large_t){block, size});
        return;
    }
    if (!is_cached(size) || !have_cache()) {
        free(block);
        return;
    }
    size_t index = class_of(size);
    bin_t *bin = &own_cache->bins[index];
    if (!bin->room) {
        if (own_cache->spares[index])
            deposit(index, own_cache->spares[index]);
        own_cache->spares[index] = bin->first;
        *bin = (bin_t){.room = batch_length(index)};
    }
    put(bin, block);
}

void *flow_alloc(size_t size)
{
    if (FLOW_LIKELY(size <= CACHED_MAX)) {
        bin_t *bin = &own_cache->bins[class_of(size)];
        if (FLOW_LIKELY(bin->first))
            return take(bin);
    }
    return alloc_slowly(size);
}

void flow_alloc_prefetch(size_t size)
{
    const block_t *block = size <= SMALL_MAX ? own_cache->bins[small_class(size)].first : NULL;
    if (block)
        flow_prefetch(block, size);
}

void flow_free(void *block, size_t size)
{
    if (!block)
        return;
    if (FLOW_LIKELY(size <= CACHED_MAX)) {
        bin_t *bin = &own_cache->bins[class_of(size)];
        if (FLOW_LIKELY(bin->room)) {
            put(bin, block);
            return;
        }
    }
    free_slowly(block, size);
}

void *flow_alloc_zeroed(size_t size)
{
    void *block = flow_alloc(size);
    return block ? memset(block, 0, size) : NULL;
}

void *flow_grow(void *block, size_t size, size_t new_size)
{
    void *grown = flow_alloc_zeroed(new_size);
    if (grown && block) {
        memcpy(grown, block, size);
        flow_free(block, size);
    }
    return grown;
}

char *flow_text_copy(const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = flow_alloc(size);
    return copy ? memcpy(copy, text, size) : NULL;
}

void flow_text_free(char *text)
{
    if (text)
        flow_free(text, strlen(text) + 1);
}
