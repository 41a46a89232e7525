/* Finds what is set among a module's counters. llc has 4 MB of them; a test sets about 8% and
 * leaves two thirds of the pages untouched. */
#pragma once

#include "worker/capture/preload/system.h"

typedef enum {
    AREA_COUNTERS,
    AREA_BYTE_COUNTERS, /* 0xff until they run, then 0 */
    AREA_BITMAP,
} AreaKind;

/* Appends one list of (step, count) and its final 0. */
void scan_area(Span area, AreaKind kind, Buffer *counts);
