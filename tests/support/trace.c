/* A log of what happened, for tests that assert an order. */
#include "support/test.h"
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char entries[1 << 16];
static size_t used;

void trace(const char *format, ...)
{
    pthread_mutex_lock(&lock);
    if (used)
        entries[used++] = ' ';
    va_list arguments;
    va_start(arguments, format);
    used += (size_t)vsnprintf(entries + used, sizeof entries - used, format, arguments);
    va_end(arguments);
    if (used + 1 >= sizeof entries)
        ck_abort_msg("the trace is longer than %zu bytes", sizeof entries);
    pthread_mutex_unlock(&lock);
}

void test_assert_trace(const char *file, int line, const char *expected)
{
    pthread_mutex_lock(&lock);
    if (strcmp(entries, expected) != 0)
        test_fail_at(file, line, "the trace is\n  \"%.1900s\", not\n  \"%.1900s\"", entries,
                     expected);
    entries[0] = '\0';
    used = 0;
    pthread_mutex_unlock(&lock);
}
