/** @file
 * Flows whose items come through a channel: from several coroutines, or from callbacks on any
 * thread. The rules of cold.h hold for all of these. */
#ifndef FLOW_CHANNEL_FLOW_H
#define FLOW_CHANNEL_FLOW_H
#include <flow/channel.h>
#include <flow/cold.h>
FLOW_BEGIN_API_

/** Like flow_build(), but each collection runs `producer` in a child, behind a channel of
 * #FLOW_BUFFERED items, which a flow_buffer() directly after it replaces. The producer's own
 * children may emit too, and any thread may send to flow_producer_channel().
 *
 * The flow completes when the producer and its children have ended. Closing the channel ends it
 * sooner, with the cause if there is one: what is buffered is delivered, and the producer is then
 * cancelled. */
flow_t *flow_channel_flow(const flow_type_t *type, flow_block_t producer);
/** flow_channel_flow() for an API that calls back. It fails with #FLOW_EMISUSE if `producer`
 * returns while the channel is open, since callbacks would then use a channel that is gone.
 *
 *     FLOW_FN(readings, (sensor_t *sensor), ())
 *     {
 *         sensor_listen(self->sensor, send_reading, flow_producer_channel(co));
 *         FLOW_DEFER {
 *             sensor_stop_listening(self->sensor);
 *         }
 *         FLOW_AWAIT(flow_await_close(co));
 *     }
 *     FLOW_END
 */
flow_t *flow_callback_flow(const flow_type_t *type, flow_block_t producer);
/** In a producer: waits until its channel has been closed, with or without a cause. Fails with
 * #FLOW_EMISUSE outside the producer's own coroutine, and since it uses flow_channel_on_close(), a
 * second time or alongside that. */
FLOW_SUSPENDS flow_await_close(flow_co_t *co);

/** Like flow_from_channel(), but however its collection ends, it cancels `channel`. A second
 * collection fails with #FLOW_EMISUSE. */
flow_t *flow_consume_as_flow(flow_channel_t *channel);

FLOW_END_API_
#endif
