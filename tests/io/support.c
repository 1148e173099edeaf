#include "io/support.h"
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

FLOW_FN(on_the_pool, (const flow_block_t *block), ())
{
    FLOW_WITH_DISPATCHER(flow_dispatcher_default()) {
        FLOW_AWAIT(flow_call(co, *self->block));
    }
}
FLOW_END

flow_status_t run_at(int place, flow_block_t block)
{
    return flow_run_blocking(place % PLACES ? FLOW_BLOCK(on_the_pool, .block = &block) : block);
}

link_t link_new(int kind)
{
    int ends[2], result = -1;
    WITHOUT_FAULTS {
        result = kind == BLOCKING_SOCKETS ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends)
                                          : pipe2(ends, kind == NON_BLOCKING_PIPE ? O_NONBLOCK : 0);
    }
    ck_assert_int_eq(result, 0);
    return (link_t){ends[0], ends[1]};
}

void link_close(link_t link)
{
    close(link.from);
    close(link.to);
}

static char scratch[] = "/tmp/libflow-test-XXXXXX";

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *walk)
{
    (void)about, (void)kind, (void)walk;
    return remove(path);
}

static void remove_scratch(void)
{
    nftw(scratch, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

void enter_scratch(void)
{
    static bool entered;
    if (entered)
        return;
    entered = true;
    ck_assert_ptr_nonnull(mkdtemp(scratch));
    ck_assert_int_eq(chdir(scratch), 0);
    atexit(remove_scratch);
}

void put(int fd, const char *text)
{
    ck_assert_int_eq(write(fd, text, strlen(text)), (ssize_t)strlen(text));
}

void put_file(const char *path, const char *mode, const char *text)
{
    FILE *file = fopen(path, mode);
    ck_assert_ptr_nonnull(file);
    fputs(text, file);
    ck_assert_int_eq(fclose(file), 0);
}

char *pattern_new(size_t size)
{
    char *data = malloc(size);
    ck_assert_ptr_nonnull(data);
    for (size_t i = 0; i < size; i++)
        data[i] = pattern_at(i);
    return data;
}

FLOW_DEFINE(expect_pattern, (int fd, size_t size), (char buffer[30000], size_t got, size_t total))
{
    do {
        FLOW_AWAIT(flow_fd_read(co, self->fd, self->buffer, sizeof self->buffer, &self->got));
        for (size_t i = 0; i < self->got; i++)
            if (self->buffer[i] != pattern_at(self->total++))
                ck_abort_msg("byte %zu is wrong", self->total - 1);
    } while (self->got > 0);
    ck_assert_uint_eq(self->total, self->size);
}
FLOW_END

FLOW_DEFINE(trace_bytes, (flow_t *flow), (flow_bytes_t item))
{
    FLOW_COLLECT(self->flow, &self->item) {
        trace("[%.*s]", (int)self->item.size, self->item.size ? self->item.data : "");
    }
}
FLOW_END
