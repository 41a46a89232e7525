/* Finds what is set among a module's counters. llc has 4 MB of them; a test sets about 8% and
 * leaves two thirds of the pages untouched. */
#pragma once

#include "worker/capture/preload/system.h"

typedef enum {
    AREA_COUNTERS,
    AREA_BYTE_COUNTERS, /* 0xff until they run, then 0 */
    AREA_BITMAP,
} AreaKind;

/* Appends one list of (step, count) and its final 0. `seen` is NULL, or has scan_seen_size bytes
 * of zeros, in which the scan marks the places that it has put. */
void scan_area(Span area, AreaKind kind, uint64_t *seen, Buffer *counts);

/* The same for the places that are set and not yet marked, each with a count of 1. */
void scan_area_again(Span area, AreaKind kind, uint64_t *seen, Buffer *counts);

size_t scan_seen_size(Span area, AreaKind kind);
