/* What a person sees while a job runs: a status line, and the output of each test that fails. */
#pragma once

#include "client/client.h"

/* Returns the job's status once it is done. */
JobStatus *progress_follow(Client *client, uint64_t job, GError **error);
/* The same without the status line, for when a command has the terminal. */
JobStatus *progress_follow_quietly(Client *client, uint64_t job, GError **error);

/* "412/991 tests, 1 failed, 43.0/s, 13 s left". */
char *progress_text(const JobStatus *status);
