/* Producers: children whose emits go into a channel, which their end closes. */
#include "channel/channel.h"
#include "core/job.h"
#include <errno.h>

flow_channel_t *flow_producer_channel(flow_co_t *co)
{
    flow_sink_t *sink = co->top->env ? co->top->env->sink : NULL;
    if (!sink || sink->one != flow_channel_sink_one)
        return NULL;
    return FLOW_CONTAINER(sink, flow_channel_t, sink);
}

/* A failure that closes the channel has been dealt with: receivers will get it. */
static bool producer_ended(void *arg, flow_cause_t outcome)
{
    flow_channel_t *channel = arg;
    flow_spin_lock(&channel->lock);
    flow_job_t *producer = channel->producer;
    channel->producer = NULL;
    flow_spin_unlock(&channel->lock);
    flow_job_unref(producer);
    bool closed = flow_channel_close_with(channel, outcome);
    flow_channel_unref(channel);
    return closed;
}

flow_status_t flow_channel_feed(flow_channel_t *channel, flow_scope_t *scope, flow_block_t producer,
                                const flow_launch_options_t *options, const char *who)
{
    flow_launch_options_t given;
    flow_read_options(&given, sizeof given, options);
    given.size_ = sizeof given;
    flow_co_t *co = NULL;
    flow_status_t status;
    if (scope && (given.start != FLOW_START_LAZY || given.job)) {
        status = flow_job_create(&co, scope, producer, &given, true, who);
    } else {
        flow_block_release(producer);
        status = scope ? flow_fail(FLOW_EMISUSE, "%s: nobody could start it: set .job", who)
                       : flow_fail(-ENOMEM, "%s: there was no memory for the scope", who);
    }
    if (status != FLOW_OK) {
        flow_channel_close(channel, status);
        return status;
    }
    co->top->env = &channel->env;
    co->job.details->on_end = producer_ended;
    co->job.details->on_end_arg = flow_channel_ref(channel);
    flow_spin_lock(&channel->lock);
    channel->producer = flow_job_ref(&co->job);
    flow_spin_unlock(&channel->lock);
    flow_job_launch(co, given.start);
    return FLOW_OK;
}

flow_channel_t *flow_produce(flow_scope_t *scope, const flow_type_t *type, size_t capacity,
                             flow_block_t producer, const flow_launch_options_t *options)
{
    flow_launch_options_t given;
    flow_read_options(&given, sizeof given, options);
    given.size_ = sizeof given;
    given.background = true;
    flow_channel_t *channel =
        flow_channel_new(type, capacity, FLOW_OPTIONS(flow_channel_options_t, .name = given.name));
    if (channel)
        flow_channel_feed(channel, scope, producer, &given, __func__);
    else
        flow_block_release(producer);
    return channel;
}
