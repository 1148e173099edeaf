/* A flow that another one ends. */
#include "flow/cutoff.h"
#include <flow/combine.h>
#include <flow/operator.h>

FLOW_FN(watch, (flow_t *signal, flow_cutoff_t *cutoff), (flow_slot_t item))
{
    FLOW_COLLECT_ANY(flow_ref(self->signal), &self->item) {
        flow_cutoff_cut(self->cutoff);
        break;
    }
}
FLOW_END

FLOW_FN(take_until, (flow_t *upstream, flow_t *signal), (flow_slot_t item, flow_cutoff_t cutoff))
{
    FLOW_SCOPE {
        self->cutoff.scope = flow_scope_of(co);
        FLOW_LAUNCH(FLOW_BLOCK(watch, .signal = self->signal, .cutoff = &self->cutoff),
                    .start = FLOW_START_UNDISPATCHED, .background = true);
        FLOW_COLLECT_ANY(flow_ref(self->upstream), &self->item) {
            if (!flow_cutoff_enter(&self->cutoff))
                break;
            FLOW_FORWARD(self->item);
            flow_cutoff_leave(&self->cutoff);
        }
    }
}
FLOW_END

flow_t *flow_take_until(flow_t *flow, flow_t *signal)
{
    flow_t *result = flow_operator(__func__, flow, flow_item_type(flow),
                                   FLOW_BLOCK(take_until, .upstream = flow, .signal = signal));
    return flow_own_flow(__func__, result, signal);
}
