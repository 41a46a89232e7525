#pragma once

#include "proto/wire.h"

/* Has llvm-profdata merge the profiles, which are deleted. A failure is described in the result.
 * Thread-safe; blocks. */
AuditReference *audit_reference_of(const char *const *profiles, unsigned llvm_major);
