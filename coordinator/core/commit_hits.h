/* For --per-test: takes in what the tests of a delta reached, and gets each atlas about once. */
#pragma once

#include "coordinator/core/job.h"

/* Checks a delta's footprints against its results and their atlases, and stores an atlas that came
 * with it. If one is still missing, the check ends there, and `missing` borrows its id. */
bool footprints_check(Job *job, Store *store, const Delta *delta, const Results *results,
                      const Footprints *footprints, Bytes *missing, GError **error);

/* Whether to ask this worker for a missing atlas. Every worker lacks an answer at the same moment,
 * so only one a second is asked. */
bool footprints_claim_upload(Job *job, Millis now);
