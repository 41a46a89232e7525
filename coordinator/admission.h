/* Which requests a coordinator hears at all. */
#pragma once

#include "coordinator/authority.h"
#include "proto/wire.h"

/* Returns NULL if the request's protocol version and its credential both fit it, and otherwise the
 * refusal. `request` is NULL for bytes that could not be unpacked. */
Reply *admission_refusal(Authority *authority, const Request *request);
