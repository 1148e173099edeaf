#include "io/support.h"
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    size_t total, largest;
} seen_t;

FLOW_CONSUMER(check_pattern, flow_bytes_t)
{
    seen_t *seen = arg;
    ck_assert_uint_gt(item->size, 0);
    seen->largest = item->size > seen->largest ? item->size : seen->largest;
    for (size_t i = 0; i < item->size; i++)
        if (item->data[i] != pattern_at(seen->total++))
            ck_abort_msg("byte %zu is wrong", seen->total - 1);
    return FLOW_OK;
}

static flow_status_t trace_all(flow_t *flow)
{
    return flow_run_blocking(FLOW_BLOCK(trace_bytes, .flow = flow));
}

TEST(each_collection_reads_the_whole_file_and_closes_it)
{
    enum { SIZE = 1000000, MAX_SIZE = 50000 };
    enter_scratch();
    char *data = pattern_new(SIZE);
    int fd = open("file", O_WRONLY | O_CREAT, 0600);
    ck_assert_int_eq(write(fd, data, SIZE), SIZE);
    free(data);
    int before = open_descriptors();
    flow_t *flow =
        flow_file_chunks("file", FLOW_OPTIONS(flow_chunk_options_t, .max_size = MAX_SIZE));
    for (int round = 0; round < 2; round++) {
        seen_t seen = {0};
        ck_assert_ok(flow_for_each_blocking(flow_ref(flow), &check_pattern, &seen));
        ck_assert_uint_eq(seen.total, SIZE);
        ck_assert_uint_eq(seen.largest, MAX_SIZE);
    }
    ck_assert_ok(flow_for_each_blocking(flow_take(flow, 1), &check_pattern, &(seen_t){0}));
    ck_assert_ok(flow_shutdown());
    ck_assert_int_eq(open_descriptors(), before);
}

TEST(unreadable_files_are_named)
{
    enter_scratch();
    ck_assert_status(trace_all(flow_file_chunks("absent", NULL)), -ENOENT);
    ck_assert_contains(flow_error_message(-ENOENT), "absent");
    mkdir("folder", 0700);
    ck_assert_status(trace_all(flow_file_lines("folder")), -EISDIR);
    ck_assert_contains(flow_error_message(-EISDIR), "folder");
    ck_assert_status(trace_all(flow_file_lines(NULL)), FLOW_EMISUSE);
}

FLOW_FN(write_to_fifo_later, (), ())
{
    FLOW_LAUNCH(FLOW_BLOCK(trace_bytes, .flow = flow_file_lines("fifo")));
    FLOW_AWAIT(flow_delay(co, FLOW_MS(10)));
    put_file("fifo", "w", "one\ntwo\n");
}
FLOW_END

TEST(fifo_waits_for_its_first_writer)
{
    enter_scratch();
    ck_assert_int_eq(mkfifo("fifo", 0600), 0);
    ck_assert_ok(run_at(1, FLOW_BLOCK(write_to_fifo_later)));
    assert_trace("[one] [two]");
}

TEST_LINKS(quiet_descriptor_times_out)
{
    link_t link = link_new(_i / PLACES);
    put(link.to, "early");
    flow_t *flow = flow_fd_chunks(
        link.from, FLOW_OPTIONS(flow_chunk_options_t, .name = "peer", .idle_timeout = FLOW_MS(5)));
    ck_assert_status(run_at(_i, FLOW_BLOCK(trace_bytes, .flow = flow)), FLOW_ETIMEOUT);
    ck_assert_contains(flow_error_message(FLOW_ETIMEOUT), "peer has given nothing");
    assert_trace("[early]");
}

typedef struct {
    pthread_t collector;
    int calls;
    flow_status_t end;
    size_t last_size;
} script_t;

static flow_status_t read_script(void *buffer, size_t capacity, size_t *size, void *arg)
{
    script_t *script = arg;
    ck_assert(!pthread_equal(pthread_self(), script->collector));
    ck_assert_uint_gt(capacity, 0);
    *(char *)buffer = (char)('a' + script->calls);
    *size = ++script->calls < 3 ? 1 : script->last_size;
    return script->calls < 3 ? FLOW_OK : script->end;
}

static flow_status_t trace_script(flow_status_t end, size_t last_size)
{
    script_t script = {pthread_self(), 0, end, last_size};
    flow_status_t status = trace_all(flow_reader_chunks(
        read_script, &script, FLOW_OPTIONS(flow_chunk_options_t, .name = "the script")));
    assert_trace("[a] [b]");
    return status;
}

TEST(reader_runs_off_the_loop_and_decides_the_outcome)
{
    ck_assert_ok(trace_script(FLOW_OK, 0));
    ck_assert_status(trace_script(-EIO, 0), -EIO);
    ck_assert_contains(flow_error_message(-EIO), "cannot read the script");
    ck_assert_status(trace_script(FLOW_OK, SIZE_MAX), FLOW_EMISUSE);
    ck_assert_status(trace_script(1, 0), FLOW_EMISUSE);
    ck_assert_status(trace_all(flow_reader_chunks(NULL, NULL, NULL)), FLOW_EMISUSE);
}
