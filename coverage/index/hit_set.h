/* What one test reached in one module: a bit for each of the probe map's probes. A test sets a few
 * percent of them, in clusters, so they travel as runs of (zero bytes skipped, size, bytes). */
#pragma once

#include "shared/base/bytes.h"

/* The room for that many probes: a whole number of 64-bit words. */
static inline size_t hit_set_size(uint32_t probes) {
    return ((size_t)probes + 63) / 64 * sizeof(uint64_t);
}

GBytes *hit_set_encode(Bytes bits);

/* Fills hit_set_size(probes) bytes, or only checks if `bits` is NULL. False if malformed. */
bool hit_set_decode(Bytes encoded, uint32_t probes, uint8_t *bits);
