#pragma once

#include "worker/capture/trace_file.h"

/* NULL if an attempt's TraceEvents tell of all that its processes did. Otherwise a reason why they
 * may not, as for inputs_of_attempt. */
char *trace_gap(const GArray *events);
