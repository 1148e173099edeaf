/* Follows a file by its name. It looks again at intervals, which also works on network file
 * systems, where change notifications do not. */
#include "io/chunker.h"
#include "io/transfer.h"
#include "platform/cause.h"
#include "platform/memory.h"
#include <errno.h>
#include <fcntl.h>
#include <flow/blocking.h>
#include <flow/io.h>
#include <flow/operator.h>
#include <flow/time.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_INTERVAL FLOW_MS(100)
enum { MARK_SIZE = 256, SEARCH_SIZE = 4096 };

typedef struct {
    const char *path;
    flow_duration_t interval;
    bool from_end;
    bool whole_lines; /* no line begins in one file and ends in another */

    bool has_looked;
    int fd; /* -1 while there is no file */
    struct stat identity;
    off_t offset;
    /* The bytes before `offset`. They show a truncation even if the file has grown back since. */
    char mark[MARK_SIZE];
    size_t mark_size;

    flow_chunker_t chunker;
    size_t got;    /* by the last look */
    bool restarts; /* the last look found that the next begins at the start of a file */
} follower_t;

static ssize_t read_at(const follower_t *follower, char *buffer, size_t size, off_t offset)
{
    ssize_t result;
    do
        result = pread(follower->fd, buffer, size, offset);
    while (result < 0 && errno == EINTR);
    return result;
}

static flow_status_t read_failure(const follower_t *follower)
{
    return flow_io_fail(errno, "read", follower->path);
}

/* The bytes at the end of what has been read, up to `size` of them. */
static ssize_t read_back(const follower_t *follower, char *buffer, size_t size)
{
    if (follower->offset < (off_t)size)
        size = (size_t)follower->offset;
    return read_at(follower, buffer, size, follower->offset - (off_t)size);
}

static flow_status_t skip_to_end(follower_t *follower)
{
    follower->offset = follower->identity.st_size;
    for (bool searching = follower->whole_lines; searching;) {
        char block[SEARCH_SIZE];
        ssize_t size = read_back(follower, block, sizeof block);
        if (size < 0)
            return read_failure(follower);
        searching = size > 0;
        for (; size > 0 && block[size - 1] != '\n'; size--)
            follower->offset--;
        searching &= size == 0;
    }
    ssize_t size = read_back(follower, follower->mark, MARK_SIZE);
    if (size < 0)
        return read_failure(follower);
    follower->mark_size = (size_t)size;
    return FLOW_OK;
}

/* Leaves `fd` at -1 if the file is not there yet. */
static flow_status_t open_file(follower_t *follower)
{
    bool first = !follower->has_looked;
    follower->has_looked = true;
    follower->fd = flow_open(follower->path, O_RDONLY | O_NOCTTY, 0);
    if (follower->fd < 0) {
        /* A new log is often made first, and given its permissions afterwards. */
        bool may_pass = errno == EACCES || errno == EMFILE || errno == ENFILE;
        if (errno == ENOENT || (may_pass && !first))
            return FLOW_OK;
        return flow_io_fail(errno, "open", follower->path);
    }
    if (fstat(follower->fd, &follower->identity) != 0)
        return read_failure(follower);
    if (!S_ISREG(follower->identity.st_mode))
        return flow_fail(-EINVAL, "cannot follow %s: it is not a regular file", follower->path);
    return first && follower->from_end ? skip_to_end(follower) : FLOW_OK;
}

static void close_file(follower_t *follower)
{
    if (follower->fd >= 0)
        close(follower->fd);
    follower->fd = -1;
}

/* While the new file is empty, the writer may still be using the old one. */
static bool has_successor(const follower_t *follower)
{
    struct stat now;
    return stat(follower->path, &now) == 0 && now.st_size > 0 &&
           (now.st_ino != follower->identity.st_ino || now.st_dev != follower->identity.st_dev);
}

static void advance(follower_t *follower, const char *data, size_t size)
{
    size_t added = flow_min(size, MARK_SIZE);
    size_t kept = flow_min(follower->mark_size, MARK_SIZE - added);
    memmove(follower->mark, follower->mark + follower->mark_size - kept, kept);
    memcpy(follower->mark + kept, data + size - added, added);
    follower->mark_size = kept + added;
    follower->offset += (off_t)size;
    follower->got = size;
}

static void restart(follower_t *follower)
{
    if (follower->whole_lines && follower->mark_size > 0 &&
        follower->mark[follower->mark_size - 1] != '\n')
        follower->chunker.room[follower->got++] = '\n';
    follower->offset = 0;
    follower->mark_size = 0;
    follower->restarts = true;
}

/* On the I/O pool: reads into the chunker's room. */
static flow_status_t look(void *arg)
{
    follower_t *follower = arg;
    follower->got = 0;
    follower->restarts = false;
    flow_status_t status = follower->fd < 0 ? open_file(follower) : FLOW_OK;
    if (status != FLOW_OK || follower->fd < 0)
        return status;

    /* In this order, the read sees all that was written before the successor was, and the mark
     * vouches for what the read brought. */
    bool replaced = has_successor(follower);
    flow_chunker_t *chunker = &follower->chunker;
    ssize_t size = read_at(follower, chunker->room, chunker->chunk.size, follower->offset);
    char mark[MARK_SIZE];
    ssize_t mark_size = size < 0 ? size : read_back(follower, mark, follower->mark_size);
    if (mark_size < 0)
        return read_failure(follower);

    if ((size_t)mark_size < follower->mark_size ||
        memcmp(mark, follower->mark, follower->mark_size) != 0) {
        restart(follower);
    } else if (size > 0) {
        advance(follower, chunker->room, (size_t)size);
    } else if (replaced) {
        close_file(follower);
        restart(follower);
    }
    return FLOW_OK;
}

FLOW_FN(emit_growth, (follower_t follower), ())
{
    FLOW_DEFER {
        close_file(&self->follower);
        flow_bytes_unref(&self->follower.chunker.chunk);
    }
    for (;;) {
        FLOW_CHECK(flow_chunker_begin(&self->follower.chunker));
        FLOW_AWAIT(flow_blocking(co, look, NULL, &self->follower));
        flow_chunker_end(&self->follower.chunker, self->follower.got);
        if (self->follower.got > 0)
            FLOW_EMIT(&self->follower.chunker.chunk);
        else if (!self->follower.restarts)
            FLOW_AWAIT(flow_delay(co, self->follower.interval));
    }
}
FLOW_END

static flow_t *follow(const char *who, const char *path, const flow_follow_options_t *given,
                      bool as_lines)
{
    flow_follow_options_t options;
    flow_read_options(&options, sizeof options, given);
    if (!path || options.interval < 0)
        return flow_refuse(NULL, flow_fail(FLOW_EMISUSE, "%s: the %s", who,
                                           path ? "interval is negative" : "path is NULL"));
    char *copy = flow_text_copy(path);
    if (!copy)
        return flow_refuse(NULL, flow_raise(-ENOMEM));
    follower_t follower = {.path = copy,
                           .interval = options.interval ? options.interval : DEFAULT_INTERVAL,
                           .from_end = options.from_end,
                           .whole_lines = as_lines,
                           .fd = -1};
    flow_block_t block = FLOW_BLOCK(emit_growth, .follower = follower);
    flow_t *chunks = flow_source(who, FLOW_TYPE(flow_bytes_t),
                                 flow_block_own(block, copy, flow_io_release_text));
    if (!as_lines)
        return chunks;
    return flow_lines(
        chunks, FLOW_OPTIONS(flow_line_options_t, .name = path, .max_length = options.max_length));
}

flow_t *flow_follow_chunks(const char *path, const flow_follow_options_t *options)
{
    return follow(__func__, path, options, false);
}

flow_t *flow_follow_lines(const char *path, const flow_follow_options_t *options)
{
    return follow(__func__, path, options, true);
}
