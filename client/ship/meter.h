/* The status line of one long step that reads or sends bytes. */
#pragma once

#include "shared/os/status_line.h"

typedef struct {
    const char *activity;
    uint64_t total; /* in bytes; 0 if it is not known */
    uint64_t done;
    StatusLine line;
    Millis next_update;
} Meter;

Meter meter_start(const char *activity, uint64_t total);
void meter_advance(Meter *meter, uint64_t bytes);
void meter_erase(Meter *meter);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Meter, meter_erase)
