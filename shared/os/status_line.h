/* Progress on standard error: on a terminal one line that changes, and elsewhere a plain line every
 * ten seconds, so that a quick step shows nothing there. */
#pragma once

#include "shared/base/clock.h"

#include <stdbool.h>

typedef struct {
    bool terminal;
    bool drawn;
    Millis next_plain_line;
} StatusLine;

StatusLine status_line_start(void);
void status_line_show(StatusLine *line, const char *text);
void status_line_erase(StatusLine *line); /* before anything else is printed */
