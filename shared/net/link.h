/* A connection to a coordinator, which mends itself. Calls overlap, and end on the default main
 * context. A link lasts as long as the process, because closing an nng socket can deadlock. */
#pragma once

#include "proto/wire.h"
#include "shared/base/clock.h"
#include "shared/net/access.h"

typedef struct Link Link;

/* Starts dialling, and does not wait. */
Link *link_new(const Access *access, GError **error);

/* Waits for the first connection; not at all once TLS has failed. Errors are ERROR_UNREACHABLE. */
bool link_await_connection(Link *link, Millis patience, GError **error);

/* Whether the other side has turned down our certificate, or shown one that we do not trust. */
bool link_is_rejected(Link *link);

/* Gets either the reply, which it takes over, or an error. The request may have arrived anyway. */
typedef void LinkHandler(Reply *reply, const GError *error, void *context);

/* Sends a borrowed request, with the link's token. `handle` is called exactly once, later. */
void link_send(Link *link, const Request *request, Millis timeout, LinkHandler *handle,
               void *context);

/* The same, running the main context until the call ends. */
Reply *link_call(Link *link, const Request *request, Millis timeout, GError **error);

/* Ends the calls that are under way, with an error. */
void link_cancel_calls(Link *link);
