/* Marble diagrams: what flows did in a run on virtual time, a lane for each collection. */
#ifndef DOC_MARBLES_DIAGRAM_H
#define DOC_MARBLES_DIAGRAM_H
#include <flow/flow.h>

/* The flow that `story` tells, a character for each second: a digit is that `int64_t`, `-` is
 * nothing, `X` is a failure and `|` the end. */
flow_t *tell(const char *story);

/* Gives each collection of `flow` a lane. `label` is copied. */
flow_t *watch(const char *label, flow_t *flow);

/* Collects `flow`, taking `busy` seconds over each item, and prints the lanes by label. */
flow_status_t draw(flow_t *flow, int busy);
#endif
