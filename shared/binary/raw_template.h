/* The records and names that a module would write into a profile, taken from its file. So a module
 * can be known although no process has run it. */
#pragma once

#include "shared/binary/binary.h"
#include "shared/profile/raw_profile.h"

/* `version` is the word of a raw header, with its flags, since a stripped file does not tell it.
 * The view borrows from the binary and from `storage`, which must be empty. */
bool binary_raw_template(Binary *binary, uint64_t version, GString *storage, RawProfile *raw,
                         GError **error);
