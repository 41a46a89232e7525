/* The wire protocol's version and limits, and shorthands for its envelopes. */
#pragma once

#include "proto/message.h"
#include "proto/wire.pb-c.h"

#include <stdbool.h>

enum {
    PROTOCOL_VERSION = 1,
    OLDEST_PROTOCOL_VERSION = 1, /* that a coordinator still serves */

    MAX_MESSAGE_SIZE = 128 << 20,
    MAX_UNPACKED_SIZE = 1 << 30, /* of any lz4 field, and of a module */
    PIECE_SIZE = 2 << 20,        /* modules and files travel in pieces of this plain size */
    MAX_SOURCE_SIZE = 64 << 20,  /* of a text in a bundle */
};

MESSAGE_AUTOPTR(JobStatus)
MESSAGE_AUTOPTR(Objects)
MESSAGE_AUTOPTR(ObjectsLacking)
MESSAGE_AUTOPTR(ObjectUpload)
MESSAGE_AUTOPTR(Reply)
MESSAGE_AUTOPTR(Request)

/* Each puts a body, such as a Poll or a Grant, in its envelope, which takes it over. A request's
 * is NULL if the caller will set one that is no message. */
Request *request_new(void *body);
Reply *reply_new(void *body);

Reply *reply_refusal(RefusalKind kind, const char *format, ...) G_GNUC_PRINTF(2, 3);

bool request_has_large_reply(const Request *request);

/* What it adds to `bytes.deltas`: its probe map counts as a module, and its audit not at all. */
size_t delta_size(const Delta *delta);

uint32_t job_status_done(const JobStatus *status); /* the tests that have a verdict */
bool job_filter_fits(const JobFilter *filter, const JobStatus *job); /* NULL fits any job */
