#pragma once

#include "shared/binary/coverage_mapping.h"

/* How often each of the function's regions ran, given its counters in an indexed profile. A counter
 * that is not there is 0, as is an expression where it depends on itself. The caller frees them. */
uint64_t *mapped_function_counts(const MappedFunction *function, Bytes counters);
