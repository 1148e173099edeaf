/** @file
 * Items: the values that channels, flows and results carry.
 *
 * Items travel by value and move. Handing one over zeroes the source if its type has a `drop`; a
 * `const` source is copied instead. The library drops what it holds exactly once. */
#ifndef FLOW_ITEM_H
#define FLOW_ITEM_H
#include <flow/status.h>
FLOW_BEGIN_API_

/** What the library knows about a type of item. */
typedef struct flow_type flow_type_t;

/** Made by FLOW_DEFINE_TYPE(). It must outlive whatever was given it. Its functions may be called
 * on any thread. Two types are the same if they are scalars of one kind and size, or have one name
 * and size. */
struct flow_type {
    size_t size_;     /**< Private. */
    const char *name; /**< The typedef's name. */
    size_t size;      /**< Its `sizeof`. */
    size_t align;     /**< Its `_Alignof`. */
    unsigned kind_;   /**< Private. */
    /** Releases what an item owns, and accepts one that is all zero. NULL: plain data. */
    void (*drop)(const flow_type_t *, void *item);
    /** Makes `to` an independent copy. NULL: bytes are copied, or with a `drop`, move-only. */
    flow_status_t (*copy)(const flow_type_t *, void *to, const void *from);
    /** Whether two items are equal. NULL: their bytes are compared, padding and pointers too. */
    bool (*equal)(const flow_type_t *, const void *a, const void *b);
    /** A hash on which equal items agree. NULL: their bytes are hashed. */
    uint64_t (*hash)(const flow_type_t *, const void *item);
};

/** Describes a typedef, once, in a header if need be:
 * `FLOW_DEFINE_TYPE(request_t, .drop = request_drop);`. `int`, `long`, `int64_t`, `uint64_t`,
 * `size_t`, `double` and the library's own item types are described already. A pointer or a type of
 * several words needs a typedef first. It is for C only, so a header that C++ includes too puts it
 * under `#ifndef __cplusplus`. */
#define FLOW_DEFINE_TYPE(...) FLOW_DEFINE_TYPE_(__VA_ARGS__, )
/** The description of the typedef `T`. */
#define FLOW_TYPE(T) (&FLOW_PASTE_(flow_type_, T))

/** Where an item is, with enough of its type to refuse a `double` for an `int64_t`. It has no name,
 * so two structs of one size pass for the same. */
typedef struct {
    void *at;      /**< The item. */
    uint32_t size; /**< Its size. */
    uint32_t kind; /**< Private: the kind of scalar, and whether it is `const`. */
} flow_slot_t;

/** The slot that a pointer points to: `FLOW_SLOT(&self->line)`. */
#define FLOW_SLOT(...)                                                      \
    ((flow_slot_t){(void *)(uintptr_t)(__VA_ARGS__), sizeof *(__VA_ARGS__), \
                   FLOW_KIND_(__VA_ARGS__) | FLOW_CONSTNESS_(__VA_ARGS__)})

/** `*to = *from`, and `*from` becomes all zero: how a callback or a loop body keeps an item that
 * it was lent. */
#define FLOW_MOVE(to, from)                                  \
    do {                                                     \
        __typeof__(*(from)) *flow_from_ = (from);            \
        *(to) = *flow_from_;                                 \
        __builtin_memset(flow_from_, 0, sizeof *flow_from_); \
    } while (0)

/** The slot of an item of `type` at `at`, for code that learns the type at run time. Any thread. */
static inline flow_slot_t flow_slot_of(const flow_type_t *type, void *at)
{
    flow_slot_t slot = {at, (uint32_t)type->size, type->kind_};
    return slot;
}

/** Whether `a` and `b` describe the same type. Any thread. */
bool flow_type_same(const flow_type_t *a, const flow_type_t *b);
/** Releases what `item` owns and zeroes it; plain data stays as it is. Any thread. */
void flow_type_drop(const flow_type_t *type, void *item);
/** Makes `to`, which holds nothing, a copy of `from` that the caller owns. Any thread. Fails with
 * #FLOW_ETYPE if the type is move-only, or as its `copy` does; `to` is then all zero. */
flow_status_t flow_type_copy(const flow_type_t *type, void *to, const void *from);
/** Compares two items with the type's `equal`, or else byte by byte. Any thread. */
bool flow_type_equal(const flow_type_t *type, const void *a, const void *b);
/** Hashes an item with the type's `hash`, or else byte by byte. The result may differ from one
 * process to the next. Any thread. */
uint64_t flow_type_hash(const flow_type_t *type, const void *item);

/** @cond */
enum { FLOW_SIGNED_ = 1, FLOW_UNSIGNED_, FLOW_REAL_, FLOW_OTHER_, FLOW_CONST_ = 0x100 };
/* clang-format off */
#define FLOW_KIND_(...) ((unsigned)_Generic(*(__VA_ARGS__),                                        \
    signed char: FLOW_SIGNED_, short: FLOW_SIGNED_, int: FLOW_SIGNED_, long: FLOW_SIGNED_,         \
    long long: FLOW_SIGNED_, unsigned char: FLOW_UNSIGNED_, unsigned short: FLOW_UNSIGNED_,        \
    unsigned: FLOW_UNSIGNED_, unsigned long: FLOW_UNSIGNED_, unsigned long long: FLOW_UNSIGNED_,   \
    float: FLOW_REAL_, double: FLOW_REAL_, default: FLOW_OTHER_))
#define FLOW_CONSTNESS_(...) ((unsigned)_Generic((1 ? (__VA_ARGS__) : (void *)(uintptr_t)1),       \
    const void *: FLOW_CONST_, default: 0))
#define FLOW_DEFINE_TYPE_(T, ...)                                                                  \
    __attribute__((unused)) static const flow_type_t flow_type_##T = {                             \
        .size_ = sizeof(flow_type_t), .name = #T, .size = sizeof(T), .align = _Alignof(T),         \
        .kind_ = FLOW_KIND_((T *)0), __VA_ARGS__}
/* Without _Generic and designators, so that C++ can include it. */
#define FLOW_BUILT_IN_TYPE_(T, kind, drop, copy, equal, hash)                                      \
    __attribute__((unused)) static const flow_type_t flow_type_##T = {                             \
        sizeof(flow_type_t), #T, sizeof(T), __alignof__(T), kind, drop, copy, equal, hash}
/* clang-format on */
FLOW_BUILT_IN_TYPE_(int, FLOW_SIGNED_, NULL, NULL, NULL, NULL);
FLOW_BUILT_IN_TYPE_(long, FLOW_SIGNED_, NULL, NULL, NULL, NULL);
FLOW_BUILT_IN_TYPE_(int64_t, FLOW_SIGNED_, NULL, NULL, NULL, NULL);
FLOW_BUILT_IN_TYPE_(uint64_t, FLOW_UNSIGNED_, NULL, NULL, NULL, NULL);
FLOW_BUILT_IN_TYPE_(size_t, FLOW_UNSIGNED_, NULL, NULL, NULL, NULL);
FLOW_BUILT_IN_TYPE_(double, FLOW_REAL_, NULL, NULL, NULL, NULL);
/** @endcond */

FLOW_END_API_
#endif
