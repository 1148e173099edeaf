/* SANITIZED is 1 under AddressSanitizer or ThreadSanitizer. */
#ifndef TESTS_SUPPORT_SANITIZER_H
#define TESTS_SUPPORT_SANITIZER_H
#include <stdlib.h>

#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__
#define SANITIZED 1
#elif defined __has_feature
#define SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define SANITIZED 0
#endif

/* Neither their run times nor qemu-user can start threads in the child of a process that has some.
 */
#define FORK_BREAKS_THREADS (SANITIZED || getenv("FLOW_TEST_EMULATED"))
#endif
