/* For --per-test: takes in what the tests of a delta reached, and gets each probe map about once.
 */
#pragma once

#include "coordinator/core/job.h"

/* Checks a delta's hit sets against its results and their probe maps, and stores a probe map that
 * came with it. If one is still missing, the check ends there, and `missing` borrows its id. */
bool commit_hits_check(Job *job, Store *store, const Delta *delta, const Results *results,
                       const HitSets *hit_sets, Bytes *missing, GError **error);

/* Stores hit sets that have passed that check. Copies of one program share a probe map, so a test
 * may have several hit sets for it, which are joined. */
void commit_hits_store(const Job *job, Store *store, const HitSets *hit_sets);

/* Whether to ask this worker for a missing probe map. Every worker lacks an answer at the same
 * moment, so only one a second is asked. */
bool commit_hits_claim_upload(Job *job, Millis now);
