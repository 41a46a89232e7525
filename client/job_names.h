/* How people name a job on a farm: by its number, as `latest`, or by its label. */
#pragma once

#include "client/client.h"

#define LATEST_JOB "latest"

/* A label cannot be mistaken for a number, for `latest`, for an option or for an output's path. */
bool label_check(const char *label, GError **error);

/* For an argument that may also be a file: a number always names a job, and `latest` or a possible
 * label does unless there is such a file. */
bool names_a_job(const char *argument);

/* Takes the one name from a command's arguments, which may be NULL. It is borrowed. */
bool job_name_parse(char **words, const char **name, GError **error);

/* A name other than a number may fit several jobs, and the command's purpose chooses one. */
typedef enum {
    JOB_TO_READ,   /* a label's latest complete job */
    JOB_TO_WATCH,  /* a label's latest job, whatever its state */
    JOB_TO_CANCEL, /* likewise, but only among the user's own */
    JOB_TO_REUSE,  /* the latest complete job that has kept its tests, and all of them if any has */
} JobPurpose;

/* `latest` is the user's latest job. For a user who has none it is the farm's latest, except for
 * JOB_TO_CANCEL. Says on standard error which job it chose. */
bool job_name_resolve(Client *client, const char *name, JobPurpose purpose, uint64_t *job,
                      GError **error);

/* The owner's latest that the coordinator still keeps. It has the same suite as `like`, unless that
 * is NULL. */
bool client_latest_job(Client *client, const char *owner, const JobSpec *like, uint64_t *job,
                       GError **error);
