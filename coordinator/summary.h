#pragma once

#include "coordinator/ending.h"

/* The JSON that docs/reference.md describes. The status must have its exit code. */
bool summary_write(Ending *ending, GError **error);
