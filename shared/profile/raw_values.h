#pragma once

#include "shared/profile/raw_profile.h"

/* Adds a view's value profile to its module's sites. Addresses, which mean something only in the
 * process that wrote them, become name hashes, or 0 if the profile does not know them. */
void raw_values_add(const RawProfile *raw, GArray **sites);
