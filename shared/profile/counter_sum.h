/* The running sum of one module's counters, MC/DC bitmaps and value sites. llc has about 500,000
 * counters, and a test touches a few percent of them. Not thread-safe: each sum has one owner.
 *
 * Counts are encoded as three lists of ULEB128 numbers, each in rising order and ended by a 0:
 *
 *     counters   (step, count)...                     places in the raw counter area
 *     bitmap     (step, byte)...                      places in the raw bitmap area
 *     sites      (step, n, n * (value, count))...     by record, then kind, then site
 *
 * A step is the distance from the previous place, which starts at -1. A single-byte counter counts
 * 1 for each process that ran it. Call targets and vtables are name hashes, or 0 if unknown; the
 * values of a site may come in any order and may repeat. */
#pragma once

#include "shared/profile/module.h"

typedef struct CounterSum CounterSum;

CounterSum *counter_sum_new(Module *module); /* takes a reference */
void counter_sum_free(CounterSum *sum);      /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CounterSum, counter_sum_free)

Module *counter_sum_module(const CounterSum *sum);

/* Whether counter_sum_add would accept these counts for this module. */
bool counts_check(const Module *module, Bytes counts, GError **error);

/* Adds encoded counts, saturating. On malformed ones, sets error and leaves sum unchanged. */
bool counter_sum_add(CounterSum *sum, Bytes counts, GError **error);

/* The same, for counts that counts_check has accepted. */
void counter_sum_add_checked(CounterSum *sum, Bytes counts);

/* Adds the counts of a whole view, not a template. The caller knows that it is of the sum's module,
 * or of the one that this was restricted from; a view with other places fails and adds nothing. */
bool counter_sum_add_raw(CounterSum *sum, const RawProfile *raw, GError **error);

/* Adds `weight` times another sum of the same module. */
void counter_sum_add_sum(CounterSum *sum, const CounterSum *other, uint64_t weight);

/* Adds to the places of one record. Each array is as long as that record says. */
void counter_sum_add_function(CounterSum *sum, uint32_t record_index, const uint64_t *counters,
                              const uint8_t *bitmap, GArray *const *sites);

/* Equal sums give equal bytes, in whatever order they were added up. Places that no record uses
 * are left out. */
GBytes *counter_sum_encode(const CounterSum *sum);

/* What is left of some encoded counts without others, never less than zero. Bitmaps are kept
 * whole, since a bit cannot count twice. Fails if either is malformed. */
GBytes *counts_subtract(Module *module, Bytes counts, Bytes taken, GError **error);

typedef enum {
    COUNTERS_KEPT,    /* none is lower */
    COUNTERS_LOWER,   /* some are, but none fell to zero; threads that race can cause this */
    COUNTERS_CLEARED, /* one fell to zero, so the program has reset them */
} CounterChange;

/* Compares two encoded counts of one module in one process. Malformed ones end where they fail. */
CounterChange counts_compare(Bytes earlier, Bytes later);

void counter_sum_clear(CounterSum *sum);

/* The sum by place, borrowed until it next changes. */
const uint64_t *counter_sum_counters(const CounterSum *sum);
const uint8_t *counter_sum_bitmap(const CounterSum *sum);
GArray *const *counter_sum_sites(const CounterSum *sum); /* as in values.h */
