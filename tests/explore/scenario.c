#include "explore/scenario.h"

enum { MOST_TOKENS = 255, SINGLES = 3 };

static bool alive[MOST_TOKENS + 1];
static unsigned tokens;
static flow_dispatcher_t *pool, *view, *singles[SINGLES];

token_t token_new(void)
{
    EXPECT(tokens < MOST_TOKENS);
    alive[++tokens] = true;
    return (token_t){tokens};
}

void token_drop(token_t *token)
{
    if (token->id == 0)
        return;
    if (token->id > tokens || !alive[token->id])
        sim_fail("item %u was dropped twice, or never made", token->id);
    alive[token->id] = false;
    token->id = 0;
}

void token_drop_(const flow_type_t *type, void *token)
{
    (void)type;
    token_drop(token);
}

flow_channel_t *any_channel(flow_overflow_t *overflow)
{
    static const size_t capacities[] = {0, 0, 0, 1, 1, 2, 3, FLOW_UNLIMITED};
    *overflow = sim_random(4) ? FLOW_OVERFLOW_SUSPEND : FLOW_DROP_OLDEST + sim_random(2);
    return flow_channel_new(FLOW_TYPE(token_t), capacities[sim_random(8)],
                            FLOW_OPTIONS(flow_channel_options_t, .overflow = *overflow));
}

/* Only the first thread may make them. */
flow_dispatcher_t *any_dispatcher(void)
{
    unsigned choice = sim_random(8);
    if (choice < SINGLES) {
        if (!singles[choice])
            EXPECT_OK(flow_dispatcher_new_single(&singles[choice], NULL));
        return singles[choice];
    }
    if (choice < SINGLES + 2)
        return flow_dispatcher_unconfined();
    if (!pool)
        EXPECT_OK(flow_dispatcher_new_pool(&pool, 2, NULL));
    if (choice > SINGLES + 2)
        return pool;
    if (!view)
        EXPECT_OK(flow_dispatcher_new_limited(&view, pool, 1, NULL));
    return view;
}

void scenario_end(void)
{
    EXPECT_OK(flow_dispatcher_free(view));
    EXPECT_OK(flow_dispatcher_free(pool));
    for (size_t i = 0; i < SINGLES; i++)
        EXPECT_OK(flow_dispatcher_free(singles[i]));
    EXPECT_OK(flow_shutdown());
    for (; tokens > 0; tokens--)
        if (alive[tokens])
            sim_fail("a leak: item %u was never dropped", tokens);
}
