#include "coordinator/auth/admission.h"

static Role role_for(const Request *request) {
    switch (request->body_case) {
    case REQUEST__BODY_POLL:
    case REQUEST__BODY_LISTING:
    case REQUEST__BODY_DELTA:
    case REQUEST__BODY_MODULE_PIECE:
    case REQUEST__BODY_OBJECT_FETCH:
    case REQUEST__BODY_BLOCK_FETCH:
        return ROLE_WORKER;
    default:
        return ROLE_CLIENT;
    }
}

Reply *admission_refusal(Authority *authority, const Request *request, Credential *credential) {
    if (!request)
        return reply_refusal(REFUSAL_KIND__BAD_REQUEST, "the request is malformed");
    const char *sender = role_name(role_for(request));
    if (request->protocol < OLDEST_PROTOCOL_VERSION || request->protocol > PROTOCOL_VERSION)
        return reply_refusal(REFUSAL_KIND__DENIED,
                             "the %s speaks protocol version %u, and the coordinator "
                             "(covfarm " COVFARM_VERSION ") versions %d to %d: upgrade the %s",
                             sender, request->protocol, OLDEST_PROTOCOL_VERSION, PROTOCOL_VERSION,
                             request->protocol > PROTOCOL_VERSION ? "coordinator" : sender);
    if (!authority_check(authority, request->token, credential))
        return reply_refusal(REFUSAL_KIND__DENIED,
                             "the credential is unknown or revoked: get a new access file");
    if (credential->role != role_for(request))
        return reply_refusal(REFUSAL_KIND__DENIED,
                             "the credential '%s' is a %s's, and this takes a %s's",
                             credential->name, role_name(credential->role), sender);
    return NULL;
}
