/* MC/DC: which conditions of a decision were seen to decide its outcome on their own. */
#pragma once

#include "shared/binary/coverage_mapping.h"

/* Sets one flag in `shown` for each of the decision's conditions, in the order of `conditions`. A
 * decision whose conditions do not fit together, or whose vectors lie outside the function's
 * bitmap, shows none. `old_numbering` is that of LLVM 18. */
void mcdc_judge(const Region *decision, const Region *const *conditions, Bytes bitmap,
                bool old_numbering, bool *shown);
