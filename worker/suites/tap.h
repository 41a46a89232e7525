/* Reads the Test Anything Protocol, versions 12 to 14, a line at a time. Only the top level
 * decides: subtests and YAML blocks are indented, and are passed over like any other text. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Starts as zeros. */
typedef struct {
    uint64_t results; /* all `ok` and `not ok` lines */
    uint64_t skipped;
    uint64_t failed; /* `not ok` without TODO, and `ok` with it */
    bool has_plan;
    bool plan_is_late; /* it came after a result, so no result may follow */
    uint64_t planned;
    const char *fault; /* a literal: the first break of the protocol, or that it bailed out */
} Tap;

void tap_read_line(Tap *tap, const char *line);

/* After the last line, holds the results to the plan if there was one. */
void tap_finish(Tap *tap);
