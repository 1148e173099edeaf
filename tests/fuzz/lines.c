/* flow_lines() must agree with a plain splitter, however its input is cut into chunks. */
#include "fuzz/fuzz.h"
#include <flow/flow.h>
#include <stdio.h>
#include <string.h>

/* The first bytes of the fuzzer's input. */
typedef struct {
    uint8_t limit;   /* 0 is the default */
    uint8_t take;    /* lines before the collector stops; 0 is all */
    uint8_t cuts[4]; /* the chunks' sizes, in turn */
} plan_t;

FLOW_FN(emit_chunks, (const plan_t *plan, const char *data, size_t left), (size_t turn, flow_bytes_t chunk))
{
    while (self->left > 0) {
        size_t cut = self->plan->cuts[self->turn++ % sizeof self->plan->cuts];
        /* Empty chunks, small ones, and some with more lines than a span has. */
        size_t size = cut < 128 ? cut + (self->turn % 5 == 0) : (cut - 127) * 32;
        size = size < self->left ? size : self->left;
        FLOW_CHECK(flow_bytes_new(&self->chunk, self->data, size));
        self->data += size;
        self->left -= size;
        FLOW_EMIT(&self->chunk);
    }
}
FLOW_END

typedef struct {
    const char *at, *end;
    size_t count;
} model_t;

static flow_bytes_t next_line(model_t *model)
{
    assert(model->at < model->end);
    flow_bytes_t line = {.data = model->at};
    while (model->at < model->end && *model->at++ != '\n')
        line.size++;
    line.size -= line.size > 0 && line.data[line.size - 1] == '\r';
    model->count++;
    return line;
}

typedef struct {
    model_t model;
    size_t limit, take;
} judge_t;

FLOW_CONSUMER(compare, flow_bytes_t)
{
    judge_t *judge = arg;
    flow_bytes_t expected = next_line(&judge->model);
    assert(item->size == expected.size && item->size <= judge->limit);
    assert(item->size == 0 || memcmp(item->data, expected.data, item->size) == 0);
    return judge->model.count == judge->take ? FLOW_STOP : FLOW_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    plan_t plan;
    if (size < sizeof plan)
        return 0;
    memcpy(&plan, data, sizeof plan);
    const char *text = (const char *)data + sizeof plan;
    size -= sizeof plan;

    judge_t judge = {{text, text + size, 0}, plan.limit ? plan.limit : SIZE_MAX, plan.take};
    flow_t *chunks = flow_build(FLOW_TYPE(flow_bytes_t),
                                FLOW_BLOCK(emit_chunks, .plan = &plan, .data = text, .left = size));
    flow_status_t status = flow_for_each_blocking(
        flow_lines(chunks, FLOW_OPTIONS(flow_line_options_t, .max_length = plan.limit)), &compare,
        &judge);
    if (status == FLOW_OK) {
        assert(judge.model.at == judge.model.end ||
               (judge.take && judge.model.count == judge.take));
        return 0;
    }
    flow_bytes_t refused = next_line(&judge.model);
    char words[40];
    snprintf(words, sizeof words, "line %zu is", judge.model.count);
    assert(status == FLOW_ELIMIT && refused.size > judge.limit);
    assert(strstr(flow_error_message(status), words));
    return 0;
}
