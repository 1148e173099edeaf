#include "input.h"
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

static bool is_stdin(const char *path)
{
    return strcmp(path, "-") == 0;
}

const char *log_name(const char *path)
{
    return is_stdin(path) ? "standard input" : path;
}

static bool is_regular_file(const char *path)
{
    struct stat about;
    return (is_stdin(path) ? fstat(STDIN_FILENO, &about) : stat(path, &about)) == 0 &&
           S_ISREG(about.st_mode);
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

/* Nothing can interrupt gzread() while it waits for a pipe or a terminal. So such input reaches it
 * through a socket, whose other end this closes. */
FLOW_FN(relay, (const log_t *log, int socket), ())
{
    FLOW_DEFER {
        close(self->socket);
    }
    const char *path = self->log->path;
    flow_t *chunks =
        is_stdin(path) ? flow_fd_chunks(STDIN_FILENO, NULL) : flow_file_chunks(path, NULL);
    FLOW_AWAIT(flow_write_to(co, until_end_of(chunks, self->log->interrupt), self->socket, NULL));
}
FLOW_END

static flow_status_t start_relay(flow_scope_t *scope, log_t *log)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return -errno;
    log->fd = ends[0];
    flow_status_t status = flow_launch(
        scope, FLOW_BLOCK(relay, .log = log, .socket = ends[1]),
        FLOW_OPTIONS(flow_launch_options_t, .start = FLOW_START_ATOMIC, .background = true));
    if (status != FLOW_OK)
        close(ends[1]);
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
static flow_status_t read_log(void *arg, void *buffer, size_t capacity, size_t *size)
{
    const log_t *log = arg;
    if (!log->is_relayed && flow_job_is_completed(log->interrupt))
        return -EINTR;
    int got = gzread(log->gz, buffer, (unsigned)capacity);
    *size = got > 0 ? (size_t)got : 0;
    if (got > 0)
        return FLOW_OK;
    return flow_job_is_completed(log->interrupt) ? -EINTR : gzip_outcome(log->gz);
}

FLOW_FN(emit_lines, (log_t log), ())
{
    FLOW_DEFER {
        if (self->log.gz)
            gzclose(self->log.gz);
        else if (self->log.fd >= 0)
            close(self->log.fd);
    }
    self->log.is_relayed = !is_regular_file(self->log.path);
    if (self->log.is_relayed)
        FLOW_CHECK(start_relay(flow_scope_of(co), &self->log));
    else if (is_stdin(self->log.path))
        FLOW_CHECK((self->log.fd = dup(STDIN_FILENO)) < 0 ? -errno : FLOW_OK);
    else
        FLOW_AWAIT(flow_file_open(co, self->log.path, O_RDONLY, 0, &self->log.fd));
    if (!(self->log.gz = gzdopen(self->log.fd, "rb")))
        return -ENOMEM;

    const char *name = log_name(self->log.path);
    flow_t *chunks =
        flow_reader_chunks(read_log, &self->log, FLOW_OPTIONS(flow_chunk_options_t, .name = name));
    flow_t *lines = flow_lines(chunks, FLOW_OPTIONS(flow_line_options_t, .name = name));
    flow_status_t status;
    FLOW_TRY(&status, flow_emit_all(co, lines));
    return status == -EINTR ? FLOW_OK : status;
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
