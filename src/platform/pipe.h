/* Waking a reader through a pipe of the library's own. */
#ifndef FLOW_PLATFORM_PIPE_H
#define FLOW_PLATFORM_PIPE_H
#include <errno.h>
#include <unistd.h>

/* Nobody could be told of a failure, and the reader would sleep on, so it tries until the kernel
 * has a page for the byte. A full pipe, which must not block, is readable already. Signal-safe. */
static inline void flow_pipe_put(int fd, unsigned char byte)
{
    while (write(fd, &byte, 1) < 0 && (errno == EINTR || errno == ENOMEM))
        continue;
}
#endif
