/* Creating a stream, and asking about one. */
#include "nats/jetstream.h"
#include "nats/names.h"
#include "platform/compiler.h"

enum { CLUSTER_REPLICAS = 3, MAX_REPLICAS = 5 };

typedef struct {
    flow_status_t (*attempt)(flow_nats_link_t *link);
    char stream[FLOW_NATS_NAME_SIZE], subjects[FLOW_NATS_SUBJECT_SIZE];
    flow_nats_stream_options_t options;
} question_t;

typedef struct {
    flow_nats_link_t link;
    question_t asked;
    uint64_t last;
} request_t;

static flow_status_t look(flow_nats_link_t *link)
{
    request_t *request = (request_t *)link;
    const char *stream = request->asked.stream;
    jsStreamInfo *info = NULL;
    jsErrCode code = 0;
    natsStatus status = js_GetStreamInfo(&info, link->jetstream, stream, NULL, &code);
    if (status != NATS_OK)
        return flow_nats_api_outcome(link, status, code, "find the stream", stream);
    flow_status_t outcome = flow_nats_check_leader(link, info->Cluster, stream);
    request->last = info->State.LastSeq;
    jsStreamInfo_Destroy(info);
    return outcome;
}

static flow_status_t create(flow_nats_link_t *link)
{
    flow_status_t outcome = look(link);
    if (outcome != -ENOENT)
        return outcome;
    const question_t *asked = &((request_t *)link)->asked;
    jsStreamConfig config;
    jsStreamConfig_Init(&config);
    config.Name = asked->stream;
    config.Subjects = (const char *[]){asked->subjects};
    config.SubjectsLen = 1;
    config.Storage = js_FileStorage;
    config.MaxAge = asked->options.max_age;
    config.Replicas = asked->options.replicas ? (int64_t)asked->options.replicas : CLUSTER_REPLICAS;
    jsErrCode code = 0;
    natsStatus status = js_AddStream(NULL, link->jetstream, &config, NULL, &code);
    if (code == JSStreamReplicasNotSupportedErr && !asked->options.replicas) {
        config.Replicas = 1;
        status = js_AddStream(NULL, link->jetstream, &config, NULL, &code);
    }
    if (code == JSStreamNameExistErr) /* another process was faster */
        return FLOW_OK;
    /* A cluster that is still forming says this of peers that it has yet to hear from. */
    if (code == JSInsufficientResourcesErr && config.Replicas > 1)
        code = JSClusterNoPeersErr;
    return flow_nats_api_outcome(link, status, code, "create the stream", asked->stream);
}

static flow_status_t step(flow_nats_link_t *link)
{
    flow_status_t status = flow_nats_attempt(link, ((request_t *)link)->asked.attempt);
    return status == FLOW_OK ? FLOW_STOP : status;
}

static const flow_nats_role_t role = {.size = sizeof(request_t), .step = step};

FLOW_FN(ask, (flow_nats_t *nats, question_t asked), (flow_nats_link_t *link))
{
    FLOW_NATS_LOCAL_LINK(&self->link, self->nats, &role);
    ((request_t *)self->link)->asked = self->asked;
    FLOW_CHECK(flow_nats_link_start(self->link));
    FLOW_AWAIT(flow_nats_link_outcome(co, self->link));
    FLOW_RETURN(uint64_t, &((request_t *)self->link)->last);
}
FLOW_END

FLOW_SUSPENDS flow_nats_stream_create(flow_co_t *co, flow_nats_t *nats, const char *stream,
                                      const char *subjects,
                                      const flow_nats_stream_options_t *options)
{
    question_t asked = {.attempt = create};
    flow_read_options(&asked.options, sizeof asked.options, options);
    flow_status_t status = flow_nats_copy_string(asked.stream, FLOW_NATS_NAME,
                                                 "flow_nats_stream_create: the stream", stream);
    if (status == FLOW_OK)
        status = flow_nats_copy_string(asked.subjects, FLOW_NATS_PATTERN,
                                       "flow_nats_stream_create: the subject", subjects);
    if (!nats)
        status = flow_fail(FLOW_EMISUSE, "flow_nats_stream_create: nats is NULL");
    if (asked.options.replicas > MAX_REPLICAS || asked.options.max_age < 0)
        status = flow_fail(FLOW_EMISUSE,
                           "flow_nats_stream_create: give at most %d replicas, and no negative age",
                           MAX_REPLICAS);
    if (status != FLOW_OK)
        return flow_op_of(status);
    return flow_call(co, flow_nats_lend(FLOW_BLOCK(ask, .nats = nats, .asked = asked), nats));
}

FLOW_SUSPENDS flow_nats_stream_last(flow_co_t *co, flow_nats_t *nats, const char *stream,
                                    uint64_t *sequence)
{
    question_t asked = {.attempt = look};
    flow_status_t status = flow_nats_copy_string(asked.stream, FLOW_NATS_NAME,
                                                 "flow_nats_stream_last: the stream", stream);
    if (!nats || !sequence)
        status = flow_fail(FLOW_EMISUSE, "flow_nats_stream_last: nats or sequence is NULL");
    if (status != FLOW_OK)
        return flow_op_of(status);
    return flow_call_into(co, FLOW_SLOT(sequence),
                          flow_nats_lend(FLOW_BLOCK(ask, .nats = nats, .asked = asked), nats));
}
