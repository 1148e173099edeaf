#include "core/job.h"

static struct {
    flow_spin_t lock;
    flow_failure_handler_t *handler;
    void *arg;
} global;

void flow_context_derive(flow_context_t *context, const flow_context_t *outer,
                         const flow_context_options_t *changes, const char *name)
{
    *context = outer ? *outer : (flow_context_t){.dispatcher = flow_dispatcher_default()};
    if (changes->dispatcher)
        context->dispatcher = changes->dispatcher;
    if (name)
        context->name = name;
    if (changes->on_failure) {
        context->on_failure = changes->on_failure;
        context->on_failure_arg = changes->on_failure_arg;
    }
    if (changes->key) {
        context->key = changes->key;
        context->value = changes->value;
        context->more = outer;
    }
}

const flow_context_t *flow_job_context(const flow_job_t *job)
{
    return job->details && job->details->context.dispatcher ? &job->details->context
                                                            : job->parent->context;
}

const flow_context_t *flow_context_of(flow_co_t *co)
{
    return co->job.scope ? co->job.scope->context : flow_job_context(&co->job);
}

void *flow_context_get(flow_co_t *co, const flow_key_t *key)
{
    for (const flow_context_t *context = flow_context_of(co); context; context = context->more)
        if (context->key == key)
            return context->value;
    return NULL;
}

const char *flow_name(flow_co_t *co)
{
    return flow_context_of(co)->name;
}

flow_dispatcher_t *flow_dispatcher_of(flow_co_t *co)
{
    return co->task.dispatcher;
}

void flow_set_failure_handler(flow_failure_handler_t *handler, void *arg)
{
    flow_spin_lock(&global.lock);
    global.handler = handler;
    global.arg = arg;
    flow_spin_unlock(&global.lock);
}

void flow_context_report(const flow_context_t *context, flow_cause_t failure)
{
    flow_spin_lock(&global.lock);
    flow_failure_handler_t *handler = context->on_failure ? context->on_failure : global.handler;
    void *arg = context->on_failure ? context->on_failure_arg : global.arg;
    flow_spin_unlock(&global.lock);
    if (handler)
        handler(flow_cause_raise(failure), arg);
}
