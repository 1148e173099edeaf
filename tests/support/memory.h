/* An allocator that fails once. No job, flow or channel may be alive at either call. */
#ifndef TESTS_SUPPORT_MEMORY_H
#define TESTS_SUPPORT_MEMORY_H
#include <stdbool.h>

/* Lets `count` more of the library's allocations succeed. The next one, and only that, fails. */
void memory_fail_after(long count);
/* Asserts that everything has been freed, and returns whether an allocation failed. */
bool memory_restore(void);
#endif
