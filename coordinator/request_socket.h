/* A coordinator's socket: any number of requests at once, each answered whenever its reply is
 * ready. Used from the default main context, where its handlers run too. It lasts as long as the
 * process, because closing an nng socket can deadlock. */
#pragma once

#include "proto/wire.h"
#include "shared/base/bytes.h"
#include "shared/net/tls.h"

typedef struct Switchboard Switchboard;

/* One request, from its arrival until it is replied to. */
typedef struct Exchange Exchange;

typedef struct {
    /* The bytes last until it returns. */
    void (*request)(void *context, Exchange *exchange, Bytes request);
    void (*local_peer_gone)(void *context, uint64_t peer);
    void (*batch_done)(void *context);
    void *context;
} SwitchboardOwner;

Switchboard *switchboard_new(SwitchboardOwner owner);

/* `tls` is NULL for a local socket. Gives the TCP port that was bound, which matters for port 0. */
bool switchboard_listen(Switchboard *board, const char *url, nng_tls_config *tls, int *port,
                        GError **error);

/* Names the sender for local_peer_gone, if it is connected through a local socket. There, unlike
 * over TCP, a closed connection means a dead process. */
void exchange_identify_peer(Exchange *exchange, uint64_t peer);

/* The sender's IP address, or "local". Only for the request handler. */
const char *exchange_origin(const Exchange *exchange);

void exchange_reply(Exchange *exchange, const Reply *reply); /* ends the exchange */
