/* What the processes of one attempt have counted so far, and what went wrong. */
#pragma once

#include "shared/job/problem.h"
#include "worker/capture/catalog.h"

typedef struct Tally Tally;

Tally *tally_new(void);
void tally_free(Tally *tally); /* accepts NULL */

/* Each adds nothing if it fails. A module that is left out is only listed. `processes` is 0 for a
 * process that has been counted before. */
bool tally_add_counts(Tally *tally, const KnownModule *known, Bytes counts, unsigned processes,
                      GError **error);
bool tally_add_raw(Tally *tally, const KnownModule *known, const RawProfile *raw, GError **error);

/* What a process ran after it had written its profile. It is no part of the counts. */
void tally_await_late_counts(Tally *tally);
void tally_add_late_counts(Tally *tally, const KnownModule *known, Bytes counts);

void tally_leave_out(Tally *tally, const char *path, const char *why);

/* Takes the problem over. Past ten of one kind, the rest are only counted. */
void tally_report(Tally *tally, Problem *problem);

/* Reports an error in PROFILE_ERROR as the loss of `what`, and any other as the machine's fault. */
void tally_report_error(Tally *tally, const char *what, const GError *error);

/* Fails with the first of the machine's faults. */
Collected *tally_finish_attempt(Tally *tally, GError **error);
