/* Each key has a channel, which the upstream's coroutine fills and its group's flow empties. */
#include "core/item.h"
#include "flow/table.h"
#include "flow/verdict.h"
#include "platform/cause.h"
#include "platform/chain.h"
#include "platform/memory.h"
#include <errno.h>
#include <flow/channel_flow.h>
#include <flow/group_by.h>
#include <flow/lifecycle.h>
#include <flow/operator.h>

void flow_group_drop_(const flow_type_t *type, void *item)
{
    (void)type;
    flow_group_t *group = item;
    flow_list_clear(&group->key);
    flow_unref(group->items);
}

/* ---- A group's flow -------------------------------------------------------------------------- */

FLOW_FN(refuse_feeder, (const flow_co_t *feeder, flow_channel_t *channel), ())
{
    if (co == self->feeder && !flow_channel_is_closed_for_send(self->channel))
        return flow_fail(FLOW_EMISUSE,
                         "flow_group_by: a group would wait for the coroutine that is collecting "
                         "it: use flow_flat_map_merge, or collect it in a child");
}
FLOW_END

static void abandon(void *channel)
{
    flow_channel_cancel(channel);
    flow_channel_unref(channel);
}

static flow_t *flow_of_group(const flow_co_t *feeder, flow_channel_t *channel)
{
    flow_block_t check = FLOW_BLOCK(refuse_feeder, .feeder = feeder, .channel = channel);
    return flow_on_start(flow_consume_as_flow(channel),
                         flow_block_own(check, flow_channel_ref(channel), abandon));
}

/* ---- The keys -------------------------------------------------------------------------------- */

typedef struct {
    flow_entry_t entry;
    flow_link_t link;
    flow_slot_t key;
    flow_channel_t *channel;
} lane_t;

typedef struct {
    flow_group_options_t options;
    const flow_mapper_t *key_of;
    void *arg;
    const flow_type_t *type;
    flow_table_t lanes;
    flow_chain_t arrivals; /* the same, in the order in which they end */
    flow_slot_t key;       /* of the item at hand */
    bool stopped;
} sorter_t;

static lane_t *find_lane(const sorter_t *sorter, uint64_t hash)
{
    const flow_type_t *key_type = flow_mapper_type(sorter->key_of);
    for (flow_entry_t *entry = flow_table_chain(&sorter->lanes, hash); entry; entry = entry->next) {
        lane_t *lane = FLOW_CONTAINER(entry, lane_t, entry);
        if (entry->hash == hash && flow_type_equal(key_type, lane->key.at, sorter->key.at))
            return lane;
    }
    return NULL;
}

/* Adds a lane for the key at hand, and moves the key to `*group`, which has no flow yet. */
static flow_status_t add_lane(sorter_t *sorter, uint64_t hash, flow_group_t *group,
                              flow_channel_t **channel)
{
    if (sorter->lanes.count >= sorter->options.max_keys)
        return flow_fail(FLOW_ELIMIT,
                         "flow_group_by: there are more than %zu keys: raise .max_keys",
                         sorter->options.max_keys);
    lane_t *lane = flow_alloc_zeroed(sizeof *lane);
    if (!lane || !flow_table_add(&sorter->lanes, &lane->entry, hash)) {
        flow_free(lane, sizeof *lane);
        return flow_fail(-ENOMEM, "flow_group_by: no memory for another key");
    }
    flow_chain_append(&sorter->arrivals, &lane->link);
    *channel = lane->channel =
        flow_channel_new(sorter->type, sorter->options.capacity,
                         FLOW_OPTIONS(flow_channel_options_t, .name = "flow_group_by"));
    const flow_type_t *key_type = flow_mapper_type(sorter->key_of);
    group->key = flow_list_of(key_type);
    flow_status_t status = lane->channel ? flow_slot_new(&lane->key, key_type) : -ENOMEM;
    if (status == FLOW_OK)
        status = flow_type_copy(key_type, lane->key.at, sorter->key.at);
    return status == FLOW_OK ? flow_list_append(&group->key, sorter->key) : status;
}

/* Sets `*channel` to where `item` goes, or to NULL. The first item of a key is put there at once,
 * so that its group has it even if that is the last one taken; `*group` is then filled in. */
static flow_status_t sort(flow_co_t *co, sorter_t *sorter, flow_slot_t item,
                          flow_channel_t **channel, flow_group_t *group)
{
    const flow_type_t *key_type = flow_mapper_type(sorter->key_of);
    flow_status_t verdict = flow_mapper_apply(sorter->key_of, item.at, sorter->key.at, sorter->arg);
    flow_status_t status =
        flow_verdict_heed("flow_group_by", &sorter->key_of->stage_, verdict, &sorter->stopped);
    *channel = NULL;
    if (!flow_verdict_counts(verdict)) {
        memset(sorter->key.at, 0, key_type->size); /* the mapper has released it */
        return status;
    }
    uint64_t hash = flow_type_hash(key_type, sorter->key.at);
    const lane_t *lane = find_lane(sorter, hash);
    if (lane) {
        flow_item_drop(key_type, sorter->key.at);
        *channel = lane->channel;
        return FLOW_OK;
    }
    flow_channel_t *fresh = NULL;
    status = add_lane(sorter, hash, group, &fresh);
    if (status != FLOW_OK)
        return status;
    status = flow_try_send(fresh, item);
    group->items = flow_of_group(co, fresh);
    return status;
}

/* In a deferred body. */
static void end_lanes(flow_co_t *co, sorter_t *sorter)
{
    flow_status_t status = flow_outcome(co);
    flow_status_t downstream = status == FLOW_ECANCELLED ? flow_downstream_outcome(co) : FLOW_OK;
    if (downstream != FLOW_OK)
        status = downstream == FLOW_ECANCELLED ? FLOW_OK : downstream;
    flow_cause_t outcome = flow_cause_capture(status);
    flow_table_dissolve(&sorter->lanes);
    for (flow_link_t *link = sorter->arrivals.first; link;) {
        lane_t *lane = FLOW_CONTAINER(link, lane_t, link);
        link = link->next;
        flow_channel_close(lane->channel, flow_cause_raise(outcome));
        flow_channel_unref(lane->channel);
        flow_slot_free(&lane->key);
        flow_free(lane, sizeof *lane);
    }
    flow_cause_clear(&outcome);
}

/* ---- The operator ---------------------------------------------------------------------------- */

FLOW_FN(group_by, (flow_t *upstream, sorter_t sorter),
        (flow_slot_t item, flow_channel_t *channel, flow_group_t group, flow_status_t sent))
{
    FLOW_DEFER {
        end_lanes(co, &self->sorter);
        flow_type_drop(FLOW_TYPE(flow_group_t), &self->group);
        flow_slot_free(&self->sorter.key);
    }
    FLOW_CHECK(flow_slot_new(&self->sorter.key, flow_mapper_type(self->sorter.key_of)));
    FLOW_COLLECT_ANY(flow_ref(self->upstream), &self->item) {
        FLOW_CHECK(sort(co, &self->sorter, self->item, &self->channel, &self->group));
        if (self->group.items)
            FLOW_EMIT(&self->group);
        if (self->channel) {
            FLOW_TRY(&self->sent, flow_send(co, self->channel, self->item));
            if (self->sent != FLOW_EABORTED) /* or else nobody wants this key any more */
                FLOW_CHECK(self->sent);
        }
        if (self->sorter.stopped)
            break;
    }
}
FLOW_END

flow_t *flow_group_by(flow_t *flow, const flow_mapper_t *key_of, void *arg,
                      const flow_group_options_t *options)
{
    flow = flow_expect_mapper(__func__, flow, key_of);
    flow_status_t status =
        key_of ? flow_check_copyable(flow_mapper_type(key_of), __func__) : FLOW_OK;
    if (status != FLOW_OK)
        return flow_refuse(flow, status);
    sorter_t sorter = {.key_of = key_of, .arg = arg, .type = flow_item_type(flow)};
    flow_read_options(&sorter.options, sizeof sorter.options, options);
    if (!sorter.options.max_keys)
        sorter.options.max_keys = FLOW_MAX_GROUPS;
    if (!sorter.options.capacity)
        sorter.options.capacity = FLOW_BUFFERED;
    return flow_operator(__func__, flow, FLOW_TYPE(flow_group_t),
                         FLOW_BLOCK(group_by, .upstream = flow, .sorter = sorter));
}
