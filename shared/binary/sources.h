#pragma once

#include "shared/binary/binary.h"

/* The sorted name hashes (uint64_t) of the functions that the coverage mapping places in or under
 * any of the absolute paths, for module_restrict. Symbolic links on either side are followed where
 * they exist. Fails if the binary has no coverage mapping, or a damaged one. */
GArray *binary_functions_under(Binary *binary, const char *const *folders, GError **error);
