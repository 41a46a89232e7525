/* Closes TCP connections that take up a descriptor and never get to a request. nng shows a
 * connection only once its handshake is over, and sets no deadline or limit before that. So a
 * thread looks through the process's own descriptors. Thread-safe; it lasts as long as the process.
 *
 * A connection that has sent nothing is closed after 5 s, or sooner, oldest first, if over 128 are
 * waiting. One that has sent something has 30 s, and they may take half of the descriptors
 * together. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct IdleConnections IdleConnections;

IdleConnections *idle_connections_new(void);

/* On the TLS port, a connection is safe once it is admitted. On the HTTP port, it is safe while an
 * answer is being sent. A port of 0 is not watched. */
void idle_connections_watch(IdleConnections *idle, int tls_port, int http_port);

/* A peer is "ADDRESS PORT". Each admission needs its own dismissal. */
void idle_connections_admit(IdleConnections *idle, const char *peer);
void idle_connections_dismiss(IdleConnections *idle, const char *peer);
