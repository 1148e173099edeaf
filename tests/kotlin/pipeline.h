/* A pipeline in the notation of README.md, as libflow runs it. Pipelines.kt is the same in Kotlin.
 */
#ifndef TESTS_KOTLIN_PIPELINE_H
#define TESTS_KOTLIN_PIPELINE_H
#include <flow/flow.h>
#include <stdio.h>
#include <string.h>

enum { MAX_ARGS = 24 };

/* One word of a pipeline, and what it has logged. */
typedef struct {
    int id;
    const char *name;
    int args[MAX_ARGS];
    int count;
    flow_t *inner; /* of a flat map; borrowed */
    FILE *stream;
    char *log;
    size_t log_size;
    flow_duration_t last_time;
} node_t;

/* The dispatcher of the run. */
extern flow_dispatcher_t *virtual_clock;

static inline bool is(const node_t *node, const char *name)
{
    return strcmp(node->name, name) == 0;
}

static inline int mix(int a, int b)
{
    return (a * 10 + b) % 997;
}

void log_word(node_t *node, const char *word);
void log_item(node_t *node, int item);
const char *word_for(flow_status_t status);
/* The node's failure if `item` is a multiple of its first argument. */
flow_status_t check(const node_t *node, int item);

/* Plays the arguments from `from` on as a script for the item `base`. */
typedef enum { EMITS, IS_SILENT, TRIES_TO_SEND } voice_t;
FLOW_DECLARE(play, (const node_t *node, int from, int base, voice_t voice));

/* Each takes its flows, unless it returns NULL because the node is none of its kind. */
flow_t *source(node_t *node);
flow_t *unary(node_t *node, flow_t *up);
flow_t *hot(node_t *node, flow_t *up);
flow_t *binary(node_t *node, flow_t *first, flow_t *second);
/* Borrows `flow`. */
FLOW_DECLARE(terminal, (node_t *node, flow_t *flow));
#endif
