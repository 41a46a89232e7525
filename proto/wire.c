#include "proto/wire.h"

/* Sets the one member of the envelope's oneof that has the body's type. */
static void enclose(ProtobufCMessage *envelope, ProtobufCMessage *body) {
    for (unsigned i = 0; i < envelope->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &envelope->descriptor->fields[i];
        if (field->descriptor == body->descriptor) {
            G_STRUCT_MEMBER(uint32_t, envelope, field->quantifier_offset) = field->id;
            G_STRUCT_MEMBER(ProtobufCMessage *, envelope, field->offset) = body;
            return;
        }
    }
    g_assert_not_reached();
}

Request *request_new(void *body) {
    Request *request = MESSAGE_NEW(request);
    request->protocol = PROTOCOL_VERSION;
    if (body)
        enclose(&request->base, body);
    return request;
}

Reply *reply_new(void *body) {
    Reply *reply = MESSAGE_NEW(reply);
    reply->protocol = PROTOCOL_VERSION;
    enclose(&reply->base, body);
    return reply;
}

Reply *reply_refusal(RefusalKind kind, const char *format, ...) {
    Refusal *refusal = MESSAGE_NEW(refusal);
    refusal->kind = kind;
    va_list arguments;
    va_start(arguments, format);
    refusal->message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return reply_new(refusal);
}

size_t delta_size(const Delta *delta) {
    return delta->results.len + delta->counts.len + delta->hit_sets.len;
}

uint32_t job_status_done(const JobStatus *status) {
    return status->passed + status->failed + status->skipped;
}

/* As in shared/job/outcome.h: exit codes above 1 tell of a refusal or a loss. */
static bool is_complete(const JobStatus *job) {
    return job->state == JOB_STATE__DONE && job->exit_code <= 1;
}

bool job_filter_fits(const JobFilter *filter, const JobStatus *job) {
    return !filter ||
           (!job->only_explains && (!filter->reusable || job->reuse_index.len > 0) &&
            (!filter->all_tests || job->has_all_tests) &&
            (filter->any_owner || g_str_equal(job->owner, filter->owner)) &&
            (!*filter->label || g_str_equal(job->label, filter->label)) &&
            (!filter->complete || is_complete(job)) &&
            (!filter->suite_key || !job->suite_key || filter->suite_key == job->suite_key) &&
            (!*filter->title || g_str_equal(job->title, filter->title)));
}

bool request_has_large_reply(const Request *request) {
    return request->body_case == REQUEST__BODY_FETCH ||
           request->body_case == REQUEST__BODY_BLOCK_FETCH ||
           request->body_case == REQUEST__BODY_OBJECT_FETCH;
}
