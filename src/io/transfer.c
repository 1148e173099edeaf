/* Sockets and non-blocking descriptors are served in place. Files and blocking descriptors go to
 * the I/O pool: O_NONBLOCK does nothing for the former, and on the latter would be seen by every
 * process that shares them. */
#include "io/transfer.h"
#include "core/runner.h"
#include "platform/memory.h"
#include <errno.h>
#include <fcntl.h>
#include <flow/blocking.h>
#include <flow/descriptor.h>
#include <flow/scope.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* A call on a file cannot be cancelled, so it is kept short. */
enum { LARGEST_CALL = 8 << 20 };

const char *flow_fd_name(int fd, char buffer[static FLOW_FD_NAME_SIZE])
{
    static const char *const standard[] = {"standard input", "standard output", "standard error"};
    if (fd >= 0 && fd <= STDERR_FILENO)
        return standard[fd];
    snprintf(buffer, FLOW_FD_NAME_SIZE, "descriptor %d", fd);
    return buffer;
}

flow_status_t flow_io_fail(int error, const char *verb, const char *name)
{
    return flow_fail(-error, "cannot %s %s: %s", verb, name, strerror(error));
}

static const char *name_of(const flow_transfer_t *transfer, char buffer[static FLOW_FD_NAME_SIZE])
{
    return transfer->name ? transfer->name : flow_fd_name(transfer->fd, buffer);
}

flow_status_t flow_transfer_fail(const flow_transfer_t *transfer, int error)
{
    char buffer[FLOW_FD_NAME_SIZE];
    return flow_io_fail(error, transfer->writing ? "write" : "read", name_of(transfer, buffer));
}

void flow_io_release_text(void *text)
{
    flow_text_free(text);
}

/* Records what a system call returned. After EINTR the wait ends at once if there is work. */
static flow_status_t settle(flow_transfer_t *transfer, ssize_t result)
{
    transfer->done = result > 0 ? (size_t)result : 0;
    transfer->unready = result < 0;
    if (result == 0 && transfer->writing)
        return flow_transfer_fail(transfer, ENOSPC);
    if (result >= 0 || errno == EAGAIN || errno == EINTR)
        return FLOW_OK;
    return flow_transfer_fail(transfer, errno);
}

static ssize_t call_on_socket(const flow_transfer_t *transfer)
{
    size_t size = flow_min(transfer->size, LARGEST_CALL);
    return transfer->writing ? send(transfer->fd, transfer->data, size, MSG_DONTWAIT | MSG_NOSIGNAL)
                             : recv(transfer->fd, transfer->data, size, MSG_DONTWAIT);
}

/* write() has no MSG_NOSIGNAL, so the signal is blocked, and taken back if the call raised it. */
static ssize_t write_without_sigpipe(int fd, const char *data, size_t size)
{
    sigset_t sigpipe, before;
    sigemptyset(&sigpipe);
    sigaddset(&sigpipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &sigpipe, &before);
    ssize_t result = write(fd, data, size);
    int error = errno;
    if (result != (ssize_t)size)
        sigtimedwait(&sigpipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = error;
    return result;
}

static flow_status_t call_directly(void *arg)
{
    flow_transfer_t *transfer = arg;
    size_t size = flow_min(transfer->size, LARGEST_CALL);
    return settle(transfer, transfer->writing
                                ? write_without_sigpipe(transfer->fd, transfer->data, size)
                                : read(transfer->fd, transfer->data, size));
}

static bool is_ready(const flow_transfer_t *transfer)
{
    struct pollfd question = {.fd = transfer->fd, .events = transfer->writing ? POLLOUT : POLLIN};
    return poll(&question, 1, 0) > 0;
}

/* For a blocking pipe or terminal: goes only as far as poll() promises, so that the long waits are
 * left to the poller, where they can be cancelled. It runs on the pool, which blocks SIGPIPE. */
static flow_status_t call_while_ready(void *arg)
{
    flow_transfer_t *transfer = arg;
    errno = EAGAIN;
    if (!is_ready(transfer))
        return settle(transfer, -1);
    if (!transfer->writing)
        return call_directly(transfer);

    size_t done = 0, size = flow_min(transfer->size, LARGEST_CALL);
    do {
        ssize_t result =
            write(transfer->fd, transfer->data + done, flow_min(size - done, PIPE_BUF));
        if (result <= 0) /* after progress, the next attempt meets the failure again */
            return settle(transfer, done ? (ssize_t)done : result);
        done += (size_t)result;
    } while (done < size && is_ready(transfer));
    return settle(transfer, (ssize_t)done);
}

FLOW_SUSPENDS flow_transfer_try(flow_co_t *co, flow_transfer_t *transfer)
{
    if (flow_ensure_active(co) != FLOW_OK)
        return flow_op_of(FLOW_ECANCELLED);
    if (transfer->kind == FLOW_FD_MAYBE_SOCKET) {
        ssize_t result = call_on_socket(transfer);
        if (result >= 0 || errno != ENOTSOCK)
            return flow_done(co, settle(transfer, result));
        struct stat about;
        if (fstat(transfer->fd, &about) != 0)
            return flow_done(co, flow_transfer_fail(transfer, errno));
        bool is_file = S_ISREG(about.st_mode) || S_ISBLK(about.st_mode);
        transfer->kind = is_file ? FLOW_FD_FILE : FLOW_FD_STREAM;
    }
    if (transfer->kind == FLOW_FD_FILE)
        return flow_blocking(co, call_directly, NULL, transfer);

    /* Each time, since whoever shares the descriptor may change O_NONBLOCK. */
    int flags = fcntl(transfer->fd, F_GETFL);
    if (flags < 0)
        return flow_done(co, flow_transfer_fail(transfer, errno));
    /* The wrong end of a pipe would never be ready. */
    if ((flags & O_ACCMODE) == (transfer->writing ? O_RDONLY : O_WRONLY))
        return flow_done(co, flow_transfer_fail(transfer, EBADF));
    if (!(flags & O_NONBLOCK))
        return flow_blocking(co, call_while_ready, NULL, transfer);
    return flow_done(co, call_directly(transfer));
}

static FLOW_SUSPENDS wait_without_limit(flow_co_t *co, const flow_transfer_t *transfer)
{
    return (transfer->writing ? flow_fd_wait_writable : flow_fd_wait_readable)(co, transfer->fd);
}

FLOW_FN(wait_until_idle, (const flow_transfer_t *transfer), (flow_status_t status))
{
    FLOW_CATCHING(&self->status) {
        FLOW_WITH_TIMEOUT(self->transfer->idle_timeout) {
            FLOW_AWAIT(wait_without_limit(co, self->transfer));
        }
    }
    if (self->status != FLOW_ETIMEOUT)
        return self->status;
    char buffer[FLOW_FD_NAME_SIZE];
    return flow_fail(FLOW_ETIMEOUT, "%s has %s nothing for %g s", name_of(self->transfer, buffer),
                     self->transfer->writing ? "taken" : "given",
                     (double)self->transfer->idle_timeout / 1e9);
}
FLOW_END

FLOW_SUSPENDS flow_transfer_wait(flow_co_t *co, const flow_transfer_t *transfer)
{
    if (transfer->idle_timeout <= 0)
        return wait_without_limit(co, transfer);
    return flow_call(co, FLOW_BLOCK(wait_until_idle, .transfer = transfer));
}

FLOW_FN(write_all, (flow_transfer_t *transfer), ())
{
    while (self->transfer->size > 0) {
        FLOW_AWAIT(flow_transfer_try(co, self->transfer));
        self->transfer->data += self->transfer->done;
        self->transfer->size -= self->transfer->done;
        if (self->transfer->unready)
            FLOW_AWAIT(flow_transfer_wait(co, self->transfer));
    }
}
FLOW_END

FLOW_SUSPENDS flow_transfer_write_all(flow_co_t *co, flow_transfer_t *transfer)
{
    return flow_call(co, FLOW_BLOCK(write_all, .transfer = transfer));
}
