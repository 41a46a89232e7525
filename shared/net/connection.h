/* What a link (link.h) sends over: a request socket that keeps dialling the coordinator, and knows
 * why it cannot reach it. For the thread of the default main context. */
#pragma once

#include "shared/base/clock.h"
#include "shared/net/access.h"

#include <nng/nng.h>

typedef struct Connection Connection;

/* As link_new, link_await_connection and link_is_rejected. */
Connection *connection_new(const Access *access, GError **error);
bool connection_await(Connection *connection, Millis patience, GError **error);
bool connection_is_rejected(Connection *connection);

nng_socket connection_socket(const Connection *connection);
const char *connection_url(const Connection *connection);

/* Sets the error for a call that nng ended with `result`. Call it for every such call: that is
 * when a rejection is found out. */
void connection_explain(Connection *connection, int result, GError **error);

/* For a call that timed out. After a partition, TCP may take minutes to notice that the way is
 * free; a new connection does not. */
void connection_replace_silent(Connection *connection);
