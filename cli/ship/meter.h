/* The progress of one long step, on standard error: a line that changes on a terminal, and
 * elsewhere a plain one every ten seconds. A quick step shows nothing. */
#pragma once

#include "shared/clock.h"

#include <stdbool.h>

typedef struct {
    const char *activity;
    uint64_t total; /* in bytes; 0 if it is not known */
    uint64_t done;
    bool terminal;
    bool drawn;
    Millis next_line;
} Meter;

Meter meter_start(const char *activity, uint64_t total);
void meter_advance(Meter *meter, uint64_t bytes);
void meter_erase(Meter *meter);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Meter, meter_erase)
