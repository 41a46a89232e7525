/* What an open job holds about failures, beside its results. No count depends on these rows, so a
 * damaged one costs only itself, and is not noted as damage to the store. */
#pragma once

#include "coordinator/store/store.h"
#include "shared/job/kept_tests.h"

/* The latest failure of a test that is to run again. A test has at most one. */
void store_add_failed_attempt(Store *store, uint64_t job, uint32_t test,
                              const FailedAttempt *attempt);
/* Removes it, and gives the size that its output had. NULL if it is missing or damaged. */
FailedAttempt *store_take_failed_attempt(Store *store, uint64_t job, uint32_t test,
                                         uint64_t *output_size);

typedef void FailedAttemptVisitor(uint64_t test, uint64_t output_size, void *context);
void store_each_failed_attempt(Store *store, uint64_t job, FailedAttemptVisitor *visit,
                               void *context);

/* What --keep-failed brings back of a failed test. */
void store_add_kept_test(Store *store, uint64_t job, uint32_t test, const KeptTest *kept);
void store_remove_kept_test(Store *store, uint64_t job, uint32_t test);
KeptTest *store_kept_test(Store *store, uint64_t job,
                          uint32_t test); /* NULL if missing or damaged */
KeptTotals store_kept_totals(Store *store, uint64_t job);
