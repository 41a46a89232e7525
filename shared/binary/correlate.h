/* A build with -profile-correlate writes counters only, and keeps records and names to itself. */
#pragma once

#include "shared/binary/binary.h"
#include "shared/profile/module.h"

/* The module of a correlated profile, whose view may be that of a template, from the binary that
 * wrote it or from its debug file. Fails with PROFILE_UNRESOLVED, saying what is missing. */
Module *binary_correlated_module(Binary *binary, const RawProfile *raw, GError **error);

/* The module of any profile. A correlated one takes it from the first of its possible owners that
 * has the records: a stripped program and its debug file share a build id. */
Module *module_of_profile(const RawProfile *raw, const char *const *owners, GError **error);
