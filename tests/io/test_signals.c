#include "io/support.h"
#include <errno.h>
#include <signal.h>
#include <unistd.h>

static const int both[] = {SIGUSR1, SIGUSR2};

FLOW_FN(trace_signals, (flow_t *flow), (int number))
{
    FLOW_COLLECT(self->flow, &self->number) {
        trace(self->number == SIGUSR1 ? "usr1" : "usr2");
    }
}
FLOW_END

/* Undispatched, so that the handler is in place when this returns. */
static flow_status_t listen_for(flow_co_t *co, size_t kinds, size_t count)
{
    return flow_launch(
        flow_scope_of(co),
        FLOW_BLOCK(trace_signals, .flow = flow_take(flow_signals(both, kinds), count)),
        FLOW_OPTIONS(flow_launch_options_t, .start = FLOW_START_UNDISPATCHED));
}

FLOW_FN(two_collectors, (), ())
{
    FLOW_CHECK(listen_for(co, 1, 1));
    FLOW_CHECK(listen_for(co, 1, 1));
    kill(getpid(), SIGUSR1);
}
FLOW_END

TEST_LOOP(every_collector_gets_the_signal_and_the_last_restores_the_action, PLACES)
{
    signal(SIGUSR1, SIG_IGN);
    ck_assert_ok(run_at(_i, FLOW_BLOCK(two_collectors)));
    assert_trace("usr1 usr1");
    ck_assert(signal(SIGUSR1, SIG_DFL) == SIG_IGN);
}

FLOW_FN(storm, (), ())
{
    FLOW_CHECK(listen_for(co, 2, 2));
    for (int i = 0; i < 1000; i++)
        raise(SIGUSR1);
    raise(SIGUSR2);
}
FLOW_END

TEST(repeats_count_once_and_hide_no_other_signal)
{
    ck_assert_ok(flow_run_blocking(FLOW_BLOCK(storm)));
    assert_trace("usr1 usr2");
}

TEST(signals_that_cannot_be_caught_are_refused)
{
    static const int bad[] = {SIGKILL, 0, 1000};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        flow_t *flow = flow_signals((int[]){SIGINT, bad[i]}, 2);
        ck_assert_status(flow_run_blocking(FLOW_BLOCK(trace_signals, .flow = flow)), -EINVAL);
    }
}

FLOW_FN(expect_blocked, (flow_dispatcher_t *dispatcher), ())
{
    FLOW_WITH_DISPATCHER(self->dispatcher) {
        sigset_t blocked;
        pthread_sigmask(SIG_BLOCK, NULL, &blocked);
        ck_assert(sigismember(&blocked, SIGINT) && sigismember(&blocked, SIGPIPE));
    }
}
FLOW_END

TEST_LOOP(threads_of_the_library_block_signals, 2)
{
    flow_dispatcher_t *dispatcher = _i ? flow_dispatcher_io() : flow_dispatcher_default();
    ck_assert_ok(flow_run_blocking(FLOW_BLOCK(expect_blocked, .dispatcher = dispatcher)));
}
