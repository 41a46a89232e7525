/* A coordinator's socket: any number of requests at once, each answered whenever its reply is
 * ready. Used from the default main context, where its handlers run too. It lasts as long as the
 * process, because closing an nng socket can deadlock. */
#pragma once

#include "coordinator/idle_connections.h"
#include "proto/wire.h"
#include "shared/base/bytes.h"
#include "shared/net/tls.h"

typedef struct RequestSocket RequestSocket;

/* One request, from its arrival until it is replied to. */
typedef struct Exchange Exchange;

typedef struct {
    /* The bytes last until it returns. */
    void (*request)(void *context, Exchange *exchange, Bytes request);
    void (*local_peer_gone)(void *context, uint64_t peer);
    void (*batch_done)(void *context);
    void *context;
    IdleConnections *idle; /* hears of each connection that has passed the handshake */
} RequestSocketOwner;

RequestSocket *request_socket_new(RequestSocketOwner owner);

/* `tls` is NULL for a local socket. Gives the TCP port that was bound, which matters for port 0. */
bool request_socket_listen(RequestSocket *requests, const char *url, nng_tls_config *tls, int *port,
                           GError **error);

/* Names the sender for local_peer_gone, if it is connected through a local socket. There, unlike
 * over TCP, a closed connection means a dead process. */
void exchange_identify_peer(Exchange *exchange, uint64_t peer);

/* The sender's IP address, or "local". Only for the request handler. */
const char *exchange_origin(const Exchange *exchange);

void exchange_reply(Exchange *exchange, const Reply *reply); /* ends the exchange */
