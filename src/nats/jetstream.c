#include "nats/jetstream.h"
#include <string.h>

static bool may_pass(natsStatus status, jsErrCode code)
{
    switch (code) {
    case JSClusterNoPeersErr:
    case JSClusterNotAssignedErr:
    case JSClusterNotAvailErr:
    case JSClusterNotLeaderErr:
    case JSStreamOfflineErr:
    case JSConsumerOfflineErr:
        return true;
    default:
        return !code && status != NATS_ERR && status != NATS_INVALID_ARG;
    }
}

flow_status_t flow_nats_api_outcome(const flow_nats_link_t *link, natsStatus status, jsErrCode code,
                                    const char *verb, const char *name)
{
    if (status == NATS_OK)
        return FLOW_OK;
    flow_status_t outcome = -ENOENT;
    const char *reason = code ? flow_nats_client_error() : natsStatus_GetText(status);
    if (code == JSStreamNotFoundErr)
        reason = "the stream does not exist";
    else if (status == NATS_NO_RESPONDERS || code == JSNotEnabledErr ||
             code == JSNotEnabledForAccountErr)
        reason = "JetStream is not enabled (nats-server needs -js)";
    else
        outcome = status == NATS_NO_MEMORY ? -ENOMEM : may_pass(status, code) ? -EAGAIN : -EIO;
    return flow_fail(outcome, "cannot %s \"%s\" at %s: %s", verb, name, link->nats->address,
                     reason);
}

flow_status_t flow_nats_check_leader(const flow_nats_link_t *link, const jsClusterInfo *cluster,
                                     const char *name)
{
    if (!cluster || (cluster->Leader && *cluster->Leader))
        return FLOW_OK;
    return flow_fail(-EAGAIN, "\"%s\" at %s has no leader", name, link->nats->address);
}

flow_status_t flow_nats_find_stream(const flow_nats_link_t *link, const char *subject,
                                    const char *stream, bool *is_it)
{
    jsOptions options;
    jsOptions_Init(&options);
    options.Stream.Info.SubjectsFilter = subject;
    jsStreamNamesList *names = NULL;
    jsErrCode code = 0;
    natsStatus status = js_StreamNames(&names, link->jetstream, &options, &code);
    bool found = status == NATS_OK && names->Count > 0;
    *is_it = found && strcmp(names->List[0], stream) == 0;
    jsStreamNamesList_Destroy(names);
    if (!found && (status == NATS_OK || status == NATS_NOT_FOUND))
        return flow_fail(-ENOENT, "no stream at %s takes the subject \"%s\"", link->nats->address,
                         subject);
    return flow_nats_api_outcome(link, status, code, "find a stream for", subject);
}
