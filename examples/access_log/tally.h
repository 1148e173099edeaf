/* Counts how often each string occurs: a hash table that owns copies of its keys. */
#ifndef ACCESS_LOG_TALLY_H
#define ACCESS_LOG_TALLY_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *data; /* any bytes, not terminated */
    size_t size;
    uint64_t hash; /* means nothing to another process */
} tally_key_t;

typedef struct {
    tally_key_t key;
    uint64_t count; /* 0 in a free slot */
} tally_row_t;

/* All zero is empty. */
typedef struct {
    tally_row_t *slots;
    size_t capacity; /* 0 or a power of two */
    size_t distinct;
} tally_t;

/* Borrows `data`. Any thread may make keys, which takes the hashing off the one that counts. */
tally_key_t tally_key(const char *data, size_t size);

/* Adds `count`, which is above 0, to the key's row. False without memory. */
bool tally_add(tally_t *tally, const tally_key_t *key, uint64_t count);

/* All `distinct` rows, highest count first and ties in byte order; NULL without memory.
 * The caller frees the array. Its keys still belong to the tally. */
tally_row_t *tally_ranking(const tally_t *tally);

void tally_free(tally_t *tally);
#endif
