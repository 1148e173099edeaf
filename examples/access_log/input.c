#include "input.h"
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

/* By Ctrl-C. Not -EINTR, which a read of zlib's may fail with. */
enum { INTERRUPTED = FLOW_EUSER };
/* Each read is a trip to another thread and back. */
enum { READ_SIZE = 1 << 20 };

static bool is_stdin(const char *path)
{
    return strcmp(path, "-") == 0;
}

const char *log_name(const char *path)
{
    return is_stdin(path) ? "standard input" : path;
}

FLOW_FN(emit_after, (flow_job_t *job), ())
{
    FLOW_AWAIT(flow_job_join(co, self->job));
    FLOW_EMIT(&(int){0});
}
FLOW_END

static flow_t *until_end_of(flow_t *flow, flow_job_t *job)
{
    return flow_take_until(flow, flow_build(FLOW_TYPE(int), FLOW_BLOCK(emit_after, .job = job)));
}

typedef struct {
    const char *path;
    flow_job_t *interrupt;
    bool is_relayed;
    int fd; /* what zlib reads */
    gzFile gz;
} log_t;

/* It reads for itself. flow_fd_read() would ask the I/O pool for a thread, and once the system has
 * no more to give, gzread() may be waiting for this on the only one. */
FLOW_FN(copy_bytes, (const char *name, int from, int to), (char buffer[1 << 16]))
{
    for (;;) {
        FLOW_AWAIT(flow_fd_wait_readable(co, self->from));
        ssize_t size = read(self->from, self->buffer, sizeof self->buffer);
        if (size == 0)
            return FLOW_OK;
        if (size > 0)
            FLOW_AWAIT(flow_fd_write(co, self->to, self->buffer, (size_t)size));
        else if (errno != EAGAIN && errno != EINTR)
            return flow_fail(-errno, "cannot read %s: %s", self->name, strerror(errno));
    }
}
FLOW_END

/* Nothing can interrupt gzread() while it waits for a pipe or a terminal. So such input reaches it
 * through a socket, whose other end this closes. */
FLOW_FN(relay, (const log_t *log, int from, int to), ())
{
    FLOW_DEFER {
        close(self->from);
        close(self->to);
    }
    flow_t *copying =
        flow_build(FLOW_TYPE(int), FLOW_BLOCK(copy_bytes, .name = log_name(self->log->path),
                                              .from = self->from, .to = self->to));
    FLOW_AWAIT(flow_drain(co, until_end_of(copying, self->log->interrupt)));
}
FLOW_END

/* Puts a socket in the place of the log's descriptor. */
static flow_status_t start_relay(flow_scope_t *scope, log_t *log)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return -errno;
    flow_status_t status = flow_launch(
        scope, FLOW_BLOCK(relay, .log = log, .from = log->fd, .to = ends[1]),
        FLOW_OPTIONS(flow_launch_options_t, .start = FLOW_START_ATOMIC, .background = true));
    if (status != FLOW_OK) {
        close(log->fd);
        close(ends[1]);
    }
    log->fd = ends[0];
    return status;
}

static flow_status_t gzip_outcome(gzFile gz)
{
    int error;
    gzerror(gz, &error);
    switch (error) {
    case Z_OK:
        return FLOW_OK;
    case Z_ERRNO:
        return -errno;
    case Z_MEM_ERROR:
        return -ENOMEM;
    case Z_BUF_ERROR:
        return flow_fail(-EIO, "the compressed data is cut short");
    default:
        return flow_fail(-EIO, "the compressed data is corrupt");
    }
}

/* Runs on a thread that may block. An interruption is a failure, not an end, so that the line that
 * it cuts in two is dropped. */
static flow_status_t read_log(void *buffer, size_t capacity, size_t *size, void *arg)
{
    const log_t *log = arg;
    if (!log->is_relayed && flow_job_is_completed(log->interrupt))
        return INTERRUPTED;
    int got = gzread(log->gz, buffer, (unsigned)capacity);
    *size = got > 0 ? (size_t)got : 0;
    if (got > 0)
        return FLOW_OK;
    return flow_job_is_completed(log->interrupt) ? INTERRUPTED : gzip_outcome(log->gz);
}

FLOW_FN(emit_lines, (log_t log), ())
{
    FLOW_DEFER {
        if (self->log.gz)
            gzclose(self->log.gz);
        else if (self->log.fd >= 0)
            close(self->log.fd);
    }
    if (is_stdin(self->log.path))
        FLOW_CHECK((self->log.fd = dup(STDIN_FILENO)) < 0 ? -errno : FLOW_OK);
    else
        FLOW_AWAIT(flow_file_open(co, self->log.path, O_RDONLY, 0, &self->log.fd));
    struct stat about;
    FLOW_CHECK(fstat(self->log.fd, &about) == 0 ? FLOW_OK : -errno);
    self->log.is_relayed = !S_ISREG(about.st_mode);
    if (self->log.is_relayed)
        FLOW_CHECK(start_relay(flow_scope_of(co), &self->log));
    if (!(self->log.gz = gzdopen(self->log.fd, "rb")))
        return -ENOMEM;

    const char *name = log_name(self->log.path);
    flow_t *chunks =
        flow_reader_chunks(read_log, &self->log,
                           FLOW_OPTIONS(flow_chunk_options_t, .name = name, .max_size = READ_SIZE));
    flow_t *lines = flow_lines(chunks, FLOW_OPTIONS(flow_line_options_t, .name = name));
    flow_status_t status;
    FLOW_TRY(&status, flow_emit_all(co, lines));
    return status == INTERRUPTED ? FLOW_OK : status;
}
FLOW_END

flow_t *log_lines(const char *path, flow_job_t *interrupt)
{
    log_t log = {.path = path, .interrupt = interrupt, .fd = -1};
    return flow_build(FLOW_TYPE(flow_bytes_t), FLOW_BLOCK(emit_lines, .log = log));
}

flow_t *log_lines_live(const char *path, flow_job_t *interrupt)
{
    if (is_stdin(path))
        return until_end_of(flow_fd_lines(STDIN_FILENO), interrupt);
    /* Waiting for it to appear would hide a slip in the name. */
    if (access(path, R_OK) != 0)
        return flow_refuse(NULL, flow_fail(-errno, "cannot open %s: %s", path, strerror(errno)));
    return until_end_of(flow_follow_lines(path, NULL), interrupt);
}
