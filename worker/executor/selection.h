#pragma once

#include "proto/message.h"
#include "shared/base/error.h"

/* Turns all of a suite's tests into the job's listing: makes their names printable and unique,
 * keeps those that `selection` (which may be NULL) chooses, and numbers them. A test whose recipe
 * is empty and whose name has to change gets its former name as its recipe. */
bool selection_apply(const Selection *selection, Listing *listing, GError **error);
