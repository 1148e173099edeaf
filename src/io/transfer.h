/* One read or write that never stalls the calling thread, whatever kind the descriptor is. */
#ifndef FLOW_IO_TRANSFER_H
#define FLOW_IO_TRANSFER_H
#include <flow/function.h>

/* For conditions whose end no poller reports. */
#define FLOW_RETRY_PAUSE FLOW_MS(20)

typedef struct {
    int fd;
    bool writing;
    const char *name;             /* for messages; may be NULL */
    flow_duration_t idle_timeout; /* of each wait; 0: none */

    char *data;
    size_t size; /* not 0 */

    size_t done;  /* by the last attempt */
    bool unready; /* the last attempt did nothing, and must wait */
    enum { FLOW_FD_MAYBE_SOCKET, FLOW_FD_FILE, FLOW_FD_STREAM } kind; /* as the first one found */
} flow_transfer_t;

/* Transfers what it can without waiting for the descriptor. */
FLOW_SUSPENDS flow_transfer_try(flow_co_t *co, flow_transfer_t *transfer);
/* Waits until another attempt is worth making. */
FLOW_SUSPENDS flow_transfer_wait(flow_co_t *co, const flow_transfer_t *transfer);
/* Writes all of `data`, which it advances. */
FLOW_SUSPENDS flow_transfer_write_all(flow_co_t *co, flow_transfer_t *transfer);

enum { FLOW_FD_NAME_SIZE = 32 };
/* What messages call `fd`. The result is a constant, or in `buffer`. */
const char *flow_fd_name(int fd, char buffer[static FLOW_FD_NAME_SIZE]);
/* Fails with "cannot VERB NAME: cause". `error` is an errno. */
flow_status_t flow_io_fail(int error, const char *verb, const char *name);
/* The same, named after the transfer. */
flow_status_t flow_transfer_fail(const flow_transfer_t *transfer, int error);
/* flow_text_free(), for flow_own() and flow_block_own(). */
void flow_io_release_text(void *text);

/* open() with O_CLOEXEC and O_NONBLOCK, which goes on after EINTR. It may block. */
int flow_open(const char *path, int flags, unsigned mode);
#endif
