/* Reads pipelines, runs each in libflow on a virtual clock, and prints it with its trace. */
#include "kotlin/pipeline.h"
#include <stdio.h>
#include <stdlib.h>

enum { MAX_NODES = 32 };

flow_dispatcher_t *virtual_clock;
static flow_co_t *root;

/* ---- Logs ------------------------------------------------------------------------------------ */

void log_word(node_t *node, const char *word)
{
    flow_duration_t now = flow_now(root);
    char time[32] = "";
    if (now != node->last_time)
        snprintf(time, sizeof time, "@%d", (int)(now / FLOW_MS(1)));
    node->last_time = now;
    fprintf(node->stream, "%s%s%s", ftell(node->stream) ? "," : "", word, time);
}

void log_item(node_t *node, int item)
{
    char word[16];
    snprintf(word, sizeof word, "%d", item);
    log_word(node, word);
}

const char *word_for(flow_status_t status)
{
    switch (status) {
    case FLOW_OK:
        return "ok";
    case FLOW_ECANCELLED:
    case FLOW_EABORTED:
        return "cancelled";
    case FLOW_EEMPTY:
        return "empty";
    case FLOW_EMISUSE:
        return "misuse";
    case FLOW_ETIMEOUT:
        return "timeout";
    default:
        return flow_error_message(status);
    }
}

/* ---- Running --------------------------------------------------------------------------------- */

/* The words are in postfix order. NULL if they make no sense. */
static flow_t *assemble(node_t *nodes, int count)
{
    flow_t *stack[MAX_NODES + 2] = {NULL}, **top = stack + 1;
    for (node_t *node = nodes; node < nodes + count; node++) {
        flow_t *flow = source(node);
        if (flow)
            *++top = flow;
        else if ((flow = unary(node, *top)) || (flow = hot(node, *top)))
            *top = flow;
        else if (top > stack + 2 && (flow = binary(node, top[-1], *top)))
            *--top = flow;
        else
            return NULL;
    }
    return *top;
}

FLOW_FN(run, (node_t *nodes, int count), (flow_t *flow, node_t *limit, flow_status_t status))
{
    root = co;
    virtual_clock = flow_dispatcher_of(co);
    self->flow = assemble(self->nodes, self->count - 2);
    self->limit = &self->nodes[self->count - 1];
    FLOW_CATCHING(&self->status) {
        FLOW_WITH_TIMEOUT(FLOW_MS(self->limit->args[0])) {
            FLOW_CALL(terminal, .node = self->limit - 1, .flow = self->flow);
        }
    }
    log_word(self->limit, word_for(self->status));
    flow_unref(self->flow);
}
FLOW_END

static int parse(char *line, node_t *nodes)
{
    int count = 0;
    for (char *word; count < MAX_NODES && (word = strsep(&line, " ")); count++) {
        node_t *node = &nodes[count];
        *node = (node_t){.id = count, .name = strsep(&word, ":")};
        while (word && node->count < MAX_ARGS)
            node->args[node->count++] = (int)strtol(strsep(&word, ","), NULL, 10);
        node->stream = open_memstream(&node->log, &node->log_size);
    }
    return count;
}

int main(void)
{
    char line[4096];
    flow_status_t status = FLOW_OK;
    while (status == FLOW_OK && fgets(line, sizeof line, stdin)) {
        line[strcspn(line, "\n")] = '\0';
        printf("%s =", line);
        node_t nodes[MAX_NODES];
        int count = parse(line, nodes);
        status = count < 3 ? flow_fail(FLOW_EMISUSE, "the pipeline is too short")
                           : flow_run_test(FLOW_BLOCK(run, .nodes = nodes, .count = count));
        for (node_t *node = nodes; node < nodes + count; node++) {
            fclose(node->stream);
            if (node->log_size)
                printf(" %d:%s", node->id, node->log);
            free(node->log);
        }
        putchar('\n');
    }
    if (status != FLOW_OK)
        fprintf(stderr, "%s\n", flow_error_message(status));
    return status != FLOW_OK;
}
