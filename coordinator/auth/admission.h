/* Which requests a coordinator hears at all. */
#pragma once

#include "coordinator/auth/authority.h"
#include "proto/wire.h"

/* Returns NULL and the sender's credential if that and the protocol version both fit the request,
 * and otherwise the refusal. `request` is NULL for bytes that could not be unpacked. */
Reply *admission_refusal(Authority *authority, const Request *request, Credential *credential);
