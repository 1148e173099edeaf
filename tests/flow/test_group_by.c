/* Splitting a flow by the tens of its values. */
#include "flow/story.h"

#define GROUPS(words, ...)                                \
    flow_group_by(unique_story(words), &story_tens, NULL, \
                  FLOW_OPTIONS(flow_group_options_t, __VA_ARGS__))

static const char *const names[] = {"a:", "b:", NULL, [9] = "j:"};

/* Listens to each group that has a name, in a child of `scope`. */
FLOW_FN(listen_to_group, (flow_scope_t *scope), ())
{
    flow_group_t *group = FLOW_ITEM(flow_group_t);
    const char *name = names[FLOW_GROUP_KEY(owned_t, group)->value];
    if (name)
        FLOW_CHECK(flow_launch(
            self->scope, FLOW_BLOCK(story_listener, .flow = flow_ref(group->items), .prefix = name),
            FLOW_OPTIONS(flow_launch_options_t, .start = FLOW_START_UNDISPATCHED)));
}
FLOW_END

FLOW_FN(listen_to_groups, (flow_t *groups), ())
{
    FLOW_CALL(story_listener,
              .flow = flow_transform(self->groups, FLOW_TYPE(int),
                                     FLOW_BLOCK(listen_to_group, .scope = flow_scope_of(co))));
}
FLOW_END

#define assert_groups(flow, expected)                                                \
    do {                                                                             \
        ck_assert_ok(flow_run_test(FLOW_BLOCK(listen_to_groups, .groups = (flow)))); \
        assert_trace(expected);                                                      \
    } while (0)

TEST(each_key_gets_its_items_as_they_come)
{
    assert_groups(GROUPS("1 11 ~5 2 ~5 0 12 ~5", .capacity = 0),
                  "a:1 b:11 a:2@5 b:12@10 ok a:ok b:ok");
    assert_groups(flow_group_by(unique_story(""), &story_tens, NULL, NULL), "ok");
}

TEST(a_group_ends_as_the_upstream_does)
{
    assert_groups(GROUPS("1 2 !boom", .capacity = 0), "a:1 boom a:2 a:boom");
    assert_groups(GROUPS("1 99", .capacity = 0), "a:1 key a:key");
    assert_groups(GROUPS("97 1", .capacity = 0), "j:97 ok j:ok");
    assert_groups(flow_take(GROUPS("[ 1 2", .capacity = 0), 1), "a:1 end:cancelled ok a:ok");
}

TEST(the_items_of_a_group_that_was_freed_are_dropped)
{
    assert_groups(GROUPS("21 22 23 24 1", .capacity = 1), "a:1 ok a:ok");
}

FLOW_FLAT_MAP(first_two, flow_group_t, unique_t)
{
    return flow_take(flow_ref(item->items), 2);
}

static flow_t *merged(flow_t *groups)
{
    return flow_flat_map_merge(groups, FLOW_UNLIMITED, &first_two, NULL);
}

TEST(a_group_that_stops_does_not_hold_the_others_up)
{
    assert_story(merged(GROUPS("1 2 3 4 5 ~5 11 6 12 13", .capacity = 1)), "1 2 11@5 12@5 ok");
}

FLOW_FN(listen_later, (flow_t *flow), ())
{
    SLEEP(10);
    assert_trace("two");
    FLOW_CALL(story_listener, .flow = self->flow);
}
FLOW_END

SCENARIO(a_full_group_holds_the_upstream_up, (flow_group_t group))
{
    FLOW_COLLECT(GROUPS("1 2 +two 3 +three", .capacity = 2), &self->group) {
        FLOW_LAUNCH(FLOW_BLOCK(listen_later, .flow = flow_ref(self->group.items)));
    }
    assert_now(10);
}
FLOW_END

TEST(an_open_group_cannot_be_collected_by_its_own_upstream)
{
    flow_t *flow = flow_flat_map_concat(GROUPS("1 2", .capacity = 0), &first_two, NULL);
    assert_story_fails(flow, FLOW_EMISUSE, "use flow_flat_map_merge");
}

TEST(a_group_outlives_its_upstream_and_is_collected_once)
{
    flow_group_t group;
    ck_assert_ok(flow_last_blocking(GROUPS("1 11 2 12", .capacity = 0), FLOW_SLOT(&group)));
    assert_story(flow_ref(group.items), "11 12 ok");
    assert_story_fails(flow_ref(group.items), FLOW_EMISUSE, "once");
    flow_type_drop(FLOW_TYPE(flow_group_t), &group);
}

FLOW_PURE_MAP(modulo_3000, int64_t, int64_t)
{
    return *item % 3000;
}

FLOW_FLAT_MAP(two_numbers, flow_group_t, int64_t)
{
    return flow_take(flow_ref(item->items), 2);
}

TEST(thousands_of_groups_are_fed_from_another_thread)
{
    flow_t *groups = flow_group_by(flow_range(0, 12000), &modulo_3000, NULL, NULL);
    size_t count = 0;
    ck_assert_ok(
        flow_count_blocking(flow_on(flow_flat_map_merge(groups, FLOW_UNLIMITED, &two_numbers, NULL),
                                    flow_dispatcher_default()),
                            &count));
    ck_assert_uint_eq(count, 6000);
}

TEST(one_key_past_the_limit_fails)
{
    assert_groups(GROUPS("21 31 22", .max_keys = 2), "ok");
    assert_story_fails(GROUPS("1 11 21", .max_keys = 2), FLOW_ELIMIT,
                       "more than 2 keys: raise .max_keys");
}

FLOW_MAP(unique_key, owned_t, unique_t)
{
    *out = unique_new(item->value);
    return FLOW_OK;
}

TEST(bad_keys_are_refused)
{
    assert_story_fails(flow_group_by(story("1"), &unique_key, NULL, NULL), FLOW_ETYPE,
                       "flow_group_by must copy");
    assert_story_fails(flow_group_by(story("1"), &story_tens, NULL, NULL), FLOW_ETYPE,
                       "flow_group_by");
    assert_story_fails(flow_group_by(story("1"), NULL, NULL, NULL), FLOW_EMISUSE, "flow_group_by");
    items_fail_copy_after(1);
    ck_assert_status(flow_count_blocking(GROUPS("1 11", .capacity = 0), &(size_t){0}), -ENOMEM);
}
