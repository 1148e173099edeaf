/* line_echo: a TCP server that sends each line back, with a coroutine for each connection.
 *
 *     chunks of a socket -> lines -> the same socket
 */
#include <errno.h>
#include <flow/flow.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { DEFAULT_IDLE_SECONDS = 60, EXIT_USAGE = 2 };

/* While the client does not read, the sink waits, and so nothing more is read from the client. */
FLOW_FN(echo, (flow_socket_t client, flow_duration_t idle), ())
{
    FLOW_DEFER {
        flow_socket_close(&self->client);
    }
    int fd = flow_socket_fd(&self->client);
    flow_t *chunks =
        flow_fd_chunks(fd, FLOW_OPTIONS(flow_chunk_options_t, .idle_timeout = self->idle));
    flow_t *lines = flow_lines(chunks, FLOW_OPTIONS(flow_line_options_t, .name = "a client"));

    /* A failure ends this connection and no other. Those that are a server's daily bread go
     * unreported. */
    flow_status_t status;
    FLOW_TRY(&status, flow_write_to(co, lines, fd,
                                    FLOW_OPTIONS(flow_write_options_t, .terminator = "\n",
                                                 .idle_timeout = self->idle)));
    if (status != FLOW_OK && status != FLOW_ETIMEOUT && status != -ECONNRESET && status != -EPIPE)
        fprintf(stderr, "line_echo: %s\n", flow_error_message(status));
}
FLOW_END

FLOW_FN(serve, (uint16_t port, flow_duration_t idle), (flow_socket_t listener, flow_socket_t client))
{
    FLOW_AWAIT(flow_tcp_listen(co, "127.0.0.1", self->port, &self->listener));
    FLOW_DEFER {
        flow_socket_close(&self->listener);
    }
    printf("listening on 127.0.0.1:%u\n", (unsigned)flow_socket_port(&self->listener));
    fflush(stdout);

    /* An atomic start lets the child defer its close even if it is cancelled before its turn. */
    FLOW_COLLECT(flow_connections(flow_socket_fd(&self->listener)), &self->client) {
        flow_status_t status = flow_launch(
            flow_scope_of(co), FLOW_BLOCK(echo, .client = self->client, .idle = self->idle),
            FLOW_OPTIONS(flow_launch_options_t, .dispatcher = flow_dispatcher_default(),
                         .start = FLOW_START_ATOMIC));
        if (status == FLOW_OK)
            flow_socket_release(&self->client); /* otherwise the loop closes it */
    }
}
FLOW_END

/* When this function ends, so does its background child, with every connection. */
FLOW_FN(serve_until_signal, (uint16_t port, flow_duration_t idle), (int number))
{
    static const int stops[] = {SIGINT, SIGTERM};
    FLOW_LAUNCH(FLOW_BLOCK(serve, .port = self->port, .idle = self->idle), .background = true);
    FLOW_COLLECT(flow_signals(stops, sizeof stops / sizeof *stops), &self->number) {
        break;
    }
}
FLOW_END

static uint16_t read_number(const char *text)
{
    char *end;
    unsigned long number = strtoul(text, &end, 10);
    if (*text < '0' || *text > '9' || *end != '\0' || number > UINT16_MAX) {
        fputs("usage: line_echo PORT [IDLE_SECONDS]\n"
              "Both are numbers up to 65535. Port 0 is any free port, and 0 seconds is no limit.\n",
              stderr);
        exit(EXIT_USAGE);
    }
    return (uint16_t)number;
}

/* The usual soft limit is only 1,024. */
static void allow_many_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

int main(int argc, char **argv)
{
    uint16_t port = read_number(argc == 2 || argc == 3 ? argv[1] : "");
    int idle_seconds = argc == 3 ? read_number(argv[2]) : DEFAULT_IDLE_SECONDS;
    allow_many_descriptors();
    flow_status_t status = flow_run_blocking(
        FLOW_BLOCK(serve_until_signal, .port = port, .idle = FLOW_SECONDS(idle_seconds)));
    if (status != FLOW_OK)
        fprintf(stderr, "line_echo: %s\n", flow_error_message(status));
    return status == FLOW_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
