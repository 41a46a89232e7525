/* A person's connection to a coordinator: calls that block, and ride out its absence. */
#pragma once

#include "shared/base/error.h"
#include "shared/net/link.h"

typedef struct {
    Link *link;
    char *access_path;
    Millis patience; /* with a coordinator that has stopped answering */
    GError *abort;
    uint64_t job;      /* that the latest status was of, */
    uint64_t identity; /* and which job had that number then */
} Client;

/* `path` is the value of --access, which may be NULL. */
Access *access_from_option(const char *path, GError **error);

/* Connects, or fails within a few seconds. */
Client *client_new(const char *access_path, GError **error);
void client_free(Client *client); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Client, client_free)

/* Takes the request over. A refusal, and a reply with another body than `expected`, are errors. */
Reply *client_call(Client *client, Request *request, Reply__BodyCase expected, GError **error);

/* The same, for a request that a job's status answers. Fails if the job's number has passed to
 * another job since the last call. */
JobStatus *client_call_for_status(Client *client, Request *request, GError **error);

/* An open job is an error. */
JobStatus *client_finished_job(Client *client, uint64_t job, GError **error);

Request *request_for_job(uint64_t job);
Request *request_to_cancel(uint64_t job);
Request *request_to_submit(const JobSpec *spec);

/* From a handler on the main context: makes this and every later call fail with the message. */
void client_abort(Client *client, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
