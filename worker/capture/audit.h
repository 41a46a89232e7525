/* --audit: keeps the raw profiles of one attempt, and has llvm-profdata merge them. A failure is
 * remembered until the end. */
#pragma once

#include "worker/capture/catalog.h"

typedef struct Audit Audit;

Audit *audit_new(const char *scratch);
void audit_free(Audit *audit); /* accepts NULL */

/* Keeps a copy of one raw profile of a module that counts. */
void audit_keep_raw(Audit *audit, const KnownModule *known, Bytes profile);

/* For counts that no raw profile holds, because a relative's share was taken off. */
void audit_keep_counts(Audit *audit, const KnownModule *known, Bytes counts);

/* Fills in the Collected message's audit fields, unless nothing was kept. */
bool audit_finish(Audit *audit, Collected *collected, GError **error);
