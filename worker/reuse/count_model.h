/* Writes one test's counts briefly, given those of another test of the same module. A test of llc
 * has 90 kB of counts, which compress to 40 kB as they are, and to 22 kB in this form.
 *
 * Two tests set mostly the same counters. And counters that are equal in one test, such as those
 * that count each instruction, tend to be equal in the other. So the model's counters fall into
 * classes by their values, and a count is guessed to be the latest that its class has had.
 *
 *     ULEB128    the number of counters that are set, and the size of the third part
 *     bits       for each counter of the model, whether it is set
 *     ULEB128    the steps between the counters that are set and are not the model's
 *     2 bits     for each counter that is set, which guess is right; 3 if none is
 *     ULEB128    the counts that were not guessed
 *                the bitmap and the sites, as counter_sum.h encodes them
 *
 * A model never changes once it is made. */
#pragma once

#include "shared/base/bytes.h"

typedef struct CountModel CountModel;

CountModel *count_model_new(Bytes counts); /* any bytes will do */
void count_model_free(CountModel *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CountModel, count_model_free)

/* Takes counts that counts_check has accepted. */
GBytes *count_model_shrink(const CountModel *model, Bytes counts);

/* NULL if the bytes are malformed. The result is yet to be checked against its module. */
GBytes *count_model_expand(const CountModel *model, Bytes shrunk);
