/* Coroutines inside a libuv program: they run on its loop, and hop to the pool to compute. */
#include <flow/flow.h>
#include <stdio.h>
#include <uv.h>

/* ---- The glue: libuv drives a hosted dispatcher ---------------------------------------------- */

typedef struct {
    flow_dispatcher_t *dispatcher;
    uv_poll_t poll;
    uv_timer_t timer;
} guest_t;

static void on_timeout(uv_timer_t *timer);

static void step(guest_t *guest)
{
    flow_dispatcher_step(guest->dispatcher);
    int timeout = flow_dispatcher_timeout_ms(guest->dispatcher);
    /* A timer that keeps starting itself with 0 could keep libuv from polling. */
    if (timeout < 0 || uv_is_closing((uv_handle_t *)&guest->timer))
        uv_timer_stop(&guest->timer);
    else
        uv_timer_start(&guest->timer, on_timeout, timeout ? (uint64_t)timeout : 1, 0);
}

static void on_timeout(uv_timer_t *timer)
{
    step(timer->data);
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    step(poll->data);
}

/* On Unix, libuv's errors are -errno, as libflow's are. */
static flow_status_t guest_open(guest_t *guest, uv_loop_t *loop)
{
    flow_status_t status = flow_dispatcher_new_hosted(&guest->dispatcher, NULL);
    if (status == FLOW_OK)
        status = uv_poll_init(loop, &guest->poll, flow_dispatcher_fd(guest->dispatcher));
    if (status != FLOW_OK)
        return status;
    uv_timer_init(loop, &guest->timer);
    guest->poll.data = guest->timer.data = guest;
    return uv_poll_start(&guest->poll, UV_READABLE, on_readable);
}

static void guest_close(guest_t *guest)
{
    uv_close((uv_handle_t *)&guest->poll, NULL);
    uv_close((uv_handle_t *)&guest->timer, NULL);
}

/* ---- The program ----------------------------------------------------------------------------- */

static uv_thread_t loop_thread;

static const char *here(void)
{
    uv_thread_t thread = uv_thread_self();
    return uv_thread_equal(&thread, &loop_thread) ? "the loop" : "the pool";
}

static int count_primes(int below)
{
    int count = 0;
    for (int n = 2; n < below; n++) {
        int divisor = 2;
        while (divisor * divisor <= n && n % divisor != 0)
            divisor++;
        count += divisor * divisor > n;
    }
    return count;
}

FLOW_FN(report, (guest_t *guest, flow_status_t *outcome), (int below, int count, const char *counted_on))
{
    FLOW_DEFER {
        *self->outcome = flow_outcome(co);
        guest_close(self->guest); /* with no handle left, uv_run returns */
    }
    for (self->below = 1000; self->below <= 100000; self->below *= 10) {
        FLOW_AWAIT(flow_delay(co, FLOW_MS(10)));
        FLOW_WITH_DISPATCHER(flow_dispatcher_default()) {
            self->count = count_primes(self->below);
            self->counted_on = here();
        }
        printf("%d primes below %d: counted on %s, printed on %s\n", self->count, self->below,
               self->counted_on, here());
    }
}
FLOW_END

int main(void)
{
    loop_thread = uv_thread_self();
    guest_t guest = {0};
    flow_status_t status = guest_open(&guest, uv_default_loop());
    if (status == FLOW_OK) {
        status = flow_launch(flow_scope_global(),
                             FLOW_BLOCK(report, .guest = &guest, .outcome = &status),
                             FLOW_OPTIONS(flow_launch_options_t, .dispatcher = guest.dispatcher));
        if (status != FLOW_OK)
            guest_close(&guest);
        uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    }
    if (status != FLOW_OK)
        fprintf(stderr, "host_libuv: %s\n", flow_error_message(status));
    flow_dispatcher_free(guest.dispatcher);
    return uv_loop_close(uv_default_loop()) != 0 || status != FLOW_OK;
}
