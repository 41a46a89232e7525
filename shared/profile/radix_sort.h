/* Writing a profile of llc sorts 190,000 hashes and 300,000 counts. By comparisons, that took over
 * a third of the time between a job's last test and its profile. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t key;
    uint64_t payload;
} Keyed;

/* By rising key. Stable. */
void radix_sort(Keyed *items, size_t count);
