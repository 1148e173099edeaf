/* Fault injection. It fails the library's allocations through flow_set_allocator(), and in a
 * program linked with $(WRAP_FLAGS) its calls of the system too: see wrapped.c. This part needs no
 * Check, so that the examples can link it; tests mostly use sweep.h. */
#ifndef TESTS_SUPPORT_FAULTS_H
#define TESTS_SUPPORT_FAULTS_H
#include <stdbool.h>

typedef enum {
    FAULT_MEMORY,
    FAULT_THREAD,
    FAULT_DESCRIPTOR, /* a call that makes one finds that they have run out */
    FAULT_CALL,       /* any other failure of a system call */
    FAULT_INTERRUPT,  /* EINTR */
    FAULT_SHORT,      /* a read or a write moves only half as much */
    FAULT_KINDS
} fault_kind_t;

typedef struct {
    const char *name;
    fault_kind_t kind;
    bool lasting; /* every chance after the first strike is taken too, as in a real shortage */
} fault_t;

/* Every fault, and then one without a name. */
extern const fault_t faults[];
#define MEMORY_FAULT (&faults[0])

/* Lets `spared` chances of the fault pass, counted over all threads, and strikes at the next.
 * NULL only counts. No job, flow or channel may be alive, here or at fault_disarm(). */
void fault_arm(const fault_t *fault, long spared);
/* Shuts the library down. Returns NULL, or what has been left behind since fault_arm(). */
const char *fault_disarm(void);

/* Since fault_arm(): the chances for a kind, the bytes held, and the errno injected or 0. */
long fault_chances(fault_kind_t kind);
long fault_bytes_held(void);
int fault_error(void);

/* Counts a chance, and returns whether to fail with `error`, which is then in errno. */
bool fault_strikes(fault_kind_t kind, int error);
/* If set, called at the first strike. */
extern void (*fault_on_strike)(void);

/* `WITHOUT_FAULTS { ... }` spares a test's own calls. Nothing in it may suspend or jump out. */
#define WITHOUT_FAULTS for (faults_paused = true; faults_paused; faults_paused = false)
extern _Thread_local bool faults_paused;

/* Begins the definition of what --wrap calls in place of `name`, which it knows as __real_name. */
#define WRAPPER(type, name, parameters)                  \
    type __real_##name parameters;                       \
    __attribute__((used)) type __wrap_##name parameters; \
    type __wrap_##name parameters

int open_descriptors(void);
#endif
