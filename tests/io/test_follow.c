#include "io/support.h"
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static flow_t *follow_log(bool from_end)
{
    return flow_follow_lines(
        "log", FLOW_OPTIONS(flow_follow_options_t, .interval = FLOW_MS(1), .from_end = from_end));
}

/* After each item, the collector changes the files before the follower looks again. */
typedef bool step_fn(int seen);

FLOW_FN(follow_steps, (flow_t *flow, step_fn *step), (flow_bytes_t line, int seen))
{
    FLOW_COLLECT(self->flow, &self->line) {
        trace("[%.*s]", (int)self->line.size, self->line.data);
        if (!self->step(++self->seen))
            break;
    }
}
FLOW_END

static bool grow(int seen)
{
    put_file("log", "a", seen == 1 ? "o\nthr" : "ee\n");
    return seen < 3;
}

TEST_LOOP(line_waits_for_its_end, PLACES)
{
    enter_scratch();
    put_file("log", "w", "one\ntw");
    ck_assert_ok(run_at(_i, FLOW_BLOCK(follow_steps, .flow = follow_log(false), .step = grow)));
    assert_trace("[one] [two] [three]");
}

static bool rotate(int seen)
{
    if (seen == 1) {
        rename("log", "log.1");
        put_file("log", "w", "");
        put_file("log.1", "a", "late\n");
    } else if (seen == 2) {
        put_file("log.1", "a", "unended");
        put_file("log", "a", "new\n");
    } else if (seen == 4) {
        unlink("log");
        put_file("log", "w", "again\n");
    }
    return seen < 5;
}

TEST_LOOP(rotation_loses_nothing, PLACES)
{
    enter_scratch();
    put_file("log", "w", "old\n");
    int before = open_descriptors();
    ck_assert_ok(run_at(_i, FLOW_BLOCK(follow_steps, .flow = follow_log(false), .step = rotate)));
    assert_trace("[old] [late] [unended] [new] [again]");
    ck_assert_ok(flow_shutdown());
    ck_assert_int_eq(open_descriptors(), before);
}

static bool overwrite(int seen)
{
    put_file("log", "w", seen == 1 ? "b\n" : "longer than before\n");
    return seen < 3;
}

TEST(truncation_is_seen_even_if_the_file_has_grown_back)
{
    enter_scratch();
    put_file("log", "w", "first\n");
    ck_assert_ok(run_at(0, FLOW_BLOCK(follow_steps, .flow = follow_log(false), .step = overwrite)));
    assert_trace("[first] [b] [longer than before]");
}

FLOW_FN(keep_appending, (const char *text), ())
{
    for (;;) {
        FLOW_AWAIT(flow_delay(co, FLOW_MS(5)));
        put_file("log", "a", self->text);
    }
}
FLOW_END

FLOW_FN(first_line, (bool from_end, const char *appended), ())
{
    FLOW_LAUNCH(FLOW_BLOCK(keep_appending, .text = self->appended), .background = true);
    FLOW_CALL(trace_bytes, .flow = flow_take(follow_log(self->from_end), 1));
}
FLOW_END

TEST(missing_file_is_awaited)
{
    enter_scratch();
    ck_assert_ok(run_at(0, FLOW_BLOCK(first_line, .appended = "born\n")));
    assert_trace("[born]");
}

/* However late the follower starts, the file then ends in the first half of a line. */
TEST(from_end_starts_after_the_last_complete_line)
{
    enter_scratch();
    put_file("log", "w", "old\nha");
    ck_assert_ok(run_at(0, FLOW_BLOCK(first_line, .from_end = true, .appended = "lf\nha")));
    assert_trace("[half]");
}

TEST(only_regular_files_are_followed)
{
    enter_scratch();
    mkdir("log", 0700);
    ck_assert_status(run_at(0, FLOW_BLOCK(trace_bytes, .flow = flow_follow_chunks("log", NULL))),
                     -EINVAL);
    ck_assert_contains(flow_error_message(-EINVAL), "cannot follow log");
    ck_assert_status(run_at(0, FLOW_BLOCK(trace_bytes, .flow = flow_follow_lines(NULL, NULL))),
                     FLOW_EMISUSE);
}
