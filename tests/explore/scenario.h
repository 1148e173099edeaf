/* The families of scenarios, and what they share. Each draws its details with sim_random(). */
#ifndef TESTS_EXPLORE_SCENARIO_H
#define TESTS_EXPLORE_SCENARIO_H
#include "explore/sim.h"
#include <flow/flow.h>

/* Histories that are checked against the sequential model. */
void explore_channel(void);
void explore_select(void);
void explore_lock(void);
void explore_deferred(void);
/* Those that are checked by their own invariants. */
void explore_tree(void);
void explore_pool(void);
void explore_handoff(void);

#define EXPECT_OK(...) EXPECT((__VA_ARGS__) == FLOW_OK)

/* An item that must be dropped exactly once in its run. They are numbered from 1. */
typedef struct {
    unsigned id;
} token_t;

token_t token_new(void);
void token_drop(token_t *token);
void token_drop_(const flow_type_t *type, void *token);
FLOW_DEFINE_TYPE(token_t, .drop = token_drop_);

/* A channel of tokens, of any capacity and policy. `*overflow` gets the policy. */
flow_channel_t *any_channel(flow_overflow_t *overflow);
/* A dispatcher of any kind, which other callers in this run may get too. */
flow_dispatcher_t *any_dispatcher(void);
/* Once every coroutine has ended: frees those dispatchers, and checks the tokens. */
void scenario_end(void);
#endif
