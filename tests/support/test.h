/* What every test file includes. tests/LAYER/test_NAME.c is the Check suite NAME, and each of its
 * tests is a case: CK_RUN_SUITE=NAME and CK_RUN_CASE=TEST choose among them. */
#ifndef TESTS_SUPPORT_TEST_H
#define TESTS_SUPPORT_TEST_H
#include <check.h>
#include <flow/status.h>

/* TEST(name) { ... } defines a test, which runs in a process of its own. */
#define TEST(name) TEST_LOOP(name, 1)

/* The same, run `count` times with `_i` from 0 up. */
#define TEST_LOOP(name, count)                                                        \
    static void test_##name(int _i);                                                  \
    __attribute__((constructor)) static void register_##name(void)                    \
    {                                                                                 \
        static test_t test = {{#name, test_##name, __FILE__, __LINE__}, count, NULL}; \
        test_register(&test);                                                         \
    }                                                                                 \
    static void test_##name(__attribute__((unused)) int _i)

typedef struct test {
    TTest check;
    int rounds;
    struct test *next;
} test_t;
void test_register(test_t *test);

/* Runs `check` after each test of this program. Call it from a constructor. */
void test_after_each(void (*check)(void));

/* Asserts a status, and shows the failure's message if it is another. */
#define ck_assert_status(expression, expected) \
    test_assert_status(__FILE__, __LINE__, #expression, expression, #expected, expected)
#define ck_assert_ok(...) \
    test_assert_status(__FILE__, __LINE__, #__VA_ARGS__, __VA_ARGS__, "FLOW_OK", FLOW_OK)
void test_assert_status(const char *file, int line, const char *expression, flow_status_t status,
                        const char *expected_name, flow_status_t expected);

/* Asserts that `text` has `part` in it. */
#define ck_assert_contains(text, part) test_assert_contains(__FILE__, __LINE__, text, part)
void test_assert_contains(const char *file, int line, const char *text, const char *part);

/* Adds an entry to the trace. Any thread. */
void trace(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Asserts the entries so far, joined by spaces, and empties the trace. */
#define assert_trace(expected) test_assert_trace(__FILE__, __LINE__, expected)
void test_assert_trace(const char *file, int line, const char *expected);

/* Fails the test at a caller's place. */
#define test_fail_at(file, line, ...) _ck_assert_failed(file, line, "Failed", __VA_ARGS__)
#endif
