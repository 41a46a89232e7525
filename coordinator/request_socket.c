/* nng's threads only push to the queues and count the connections. Exchanges are reused and never
 * freed, since nng forbids freeing an aio from its own callback. */
#include "coordinator/request_socket.h"

#include "shared/base/error.h"
#include "shared/base/log.h"
#include "shared/job/limits.h"

#include <arpa/inet.h>
#include <nng/protocol/reqrep0/rep.h>

enum {
    RECEIVERS = 32, /* the requests that may wait in memory, before senders have to */
    LONGEST_BATCH_US = 20 * 1000,
    SEND_TIMEOUT_MS = 5 * 60 * 1000,
};

struct RequestSocket {
    GSource source; /* first, so that the source is the socket */
    RequestSocketOwner owner;
    nng_socket socket;
    GAsyncQueue *events;
    GAsyncQueue *spare; /* of Exchange */
    GHashTable *connections;
    int connection_count; /* atomic */
};

typedef struct {
    bool local;
    bool refused;
    char origin[INET6_ADDRSTRLEN];
    uint16_t port;
    uint64_t peer; /* 0 until it is identified */
} Connection;

struct Exchange {
    RequestSocket *requests;
    nng_ctx context;
    nng_aio *aio;
    bool sending;
    Connection *connection; /* while the request handler runs */
};

typedef struct {
    Exchange *exchange; /* that has received; NULL if a connection has opened or closed */
    int pipe;
    Connection *opened;
} Event;

static void post(RequestSocket *requests, Event event) {
    g_async_queue_push(requests->events, g_memdup2(&event, sizeof event));
    g_source_set_ready_time(&requests->source, 0);
}

/* ---- On nng's threads ---- */

static void hear_aio(void *data) {
    Exchange *exchange = data;
    if (!exchange->sending) {
        post(exchange->requests, (Event){.exchange = exchange});
        return;
    }
    if (nng_aio_result(exchange->aio) != 0)
        nng_msg_free(nng_aio_get_msg(exchange->aio));
    g_async_queue_push(exchange->requests->spare, exchange);
}

static void note_origin(Connection *connection, nng_pipe pipe) {
    nng_sockaddr address = {0};
    nng_pipe_get_addr(pipe, NNG_OPT_REMADDR, &address);
    connection->port =
        ntohs(address.s_family == NNG_AF_INET6 ? address.s_in6.sa_port : address.s_in.sa_port);
    if (address.s_family == NNG_AF_INET)
        inet_ntop(AF_INET, &address.s_in.sa_addr, connection->origin, sizeof connection->origin);
    else if (address.s_family == NNG_AF_INET6)
        inet_ntop(AF_INET6, address.s_in6.sa_addr, connection->origin, sizeof connection->origin);
}

static char *peer_name(const Connection *connection) {
    return g_strdup_printf("%s %u", connection->origin, connection->port);
}

static void hear_pipe(nng_pipe pipe, nng_pipe_ev change, void *data) {
    RequestSocket *requests = data;
    if (change == NNG_PIPE_EV_REM_POST) {
        post(requests, (Event){.pipe = nng_pipe_id(pipe)});
        return;
    }
    nng_sockaddr address = {0};
    nng_pipe_get_addr(pipe, NNG_OPT_LOCADDR, &address);
    Connection *connection = g_new0(Connection, 1);
    connection->local = address.s_family == NNG_AF_IPC;
    note_origin(connection, pipe);
    connection->refused = g_atomic_int_get(&requests->connection_count) >= MAX_CONNECTIONS;
    if (connection->refused) {
        nng_pipe_close(pipe);
    } else {
        g_autofree char *peer = peer_name(connection);
        idle_connections_admit(requests->owner.idle, peer);
        g_atomic_int_inc(&requests->connection_count);
    }
    post(requests, (Event){.pipe = nng_pipe_id(pipe), .opened = connection});
}

/* ---- On the main thread ---- */

static void start_receiver(RequestSocket *requests) {
    Exchange *exchange = g_async_queue_try_pop(requests->spare);
    if (!exchange) {
        exchange = g_new0(Exchange, 1);
        exchange->requests = requests;
        if (nng_aio_alloc(&exchange->aio, hear_aio, exchange) ||
            nng_ctx_open(&exchange->context, requests->socket))
            g_error("out of memory");
    }
    exchange->sending = false;
    nng_aio_set_timeout(exchange->aio, NNG_DURATION_INFINITE);
    nng_ctx_recv(exchange->context, exchange->aio);
}

static void take_request(RequestSocket *requests, Exchange *exchange) {
    start_receiver(requests);
    nng_msg *message = nng_aio_result(exchange->aio) == 0 ? nng_aio_get_msg(exchange->aio) : NULL;
    int pipe = message ? nng_pipe_id(nng_msg_get_pipe(message)) : 0;
    /* A request that outlived its connection could bring a dead worker back. */
    exchange->connection = g_hash_table_lookup(requests->connections, GINT_TO_POINTER(pipe));
    if (exchange->connection)
        requests->owner.request(requests->owner.context, exchange,
                                (Bytes){nng_msg_body(message), nng_msg_len(message)});
    else
        g_async_queue_push(requests->spare, exchange);
    nng_msg_free(message);
}

static void add_connection(RequestSocket *requests, int pipe, Connection *connection) {
    if (!connection->refused) {
        g_hash_table_insert(requests->connections, GINT_TO_POINTER(pipe), connection);
        return;
    }
    log_warning("connection-refused", "from", connection->origin, "limit",
                LOG_NUMBER(MAX_CONNECTIONS));
    g_free(connection);
}

static void remove_connection(RequestSocket *requests, int pipe) {
    const Connection *connection =
        g_hash_table_lookup(requests->connections, GINT_TO_POINTER(pipe));
    if (!connection)
        return;
    g_autofree char *peer = peer_name(connection);
    idle_connections_dismiss(requests->owner.idle, peer);
    if (connection->peer)
        requests->owner.local_peer_gone(requests->owner.context, connection->peer);
    g_hash_table_remove(requests->connections, GINT_TO_POINTER(pipe));
    g_atomic_int_add(&requests->connection_count, -1);
}

static gboolean take_batch(GSource *source, GSourceFunc callback G_GNUC_UNUSED,
                           void *data G_GNUC_UNUSED) {
    RequestSocket *requests = (RequestSocket *)source;
    g_source_set_ready_time(source, -1);
    gint64 end = g_get_monotonic_time() + LONGEST_BATCH_US;
    for (Event *event; (event = g_async_queue_try_pop(requests->events));) {
        if (event->exchange)
            take_request(requests, event->exchange);
        else if (event->opened)
            add_connection(requests, event->pipe, event->opened);
        else
            remove_connection(requests, event->pipe);
        g_free(event);
        if (g_get_monotonic_time() > end) {
            g_source_set_ready_time(source, 0);
            break;
        }
    }
    requests->owner.batch_done(requests->owner.context);
    return G_SOURCE_CONTINUE;
}

void exchange_identify_peer(Exchange *exchange, uint64_t peer) {
    if (exchange->connection->local)
        exchange->connection->peer = peer;
}

const char *exchange_origin(const Exchange *exchange) {
    return exchange->connection->local ? "local" : exchange->connection->origin;
}

void exchange_reply(Exchange *exchange, const Reply *reply) {
    nng_msg *message;
    if (nng_msg_alloc(&message, reply__get_packed_size(reply)))
        g_error("out of memory");
    reply__pack(reply, nng_msg_body(message));
    exchange->sending = true;
    nng_aio_set_timeout(exchange->aio, SEND_TIMEOUT_MS);
    nng_aio_set_msg(exchange->aio, message);
    nng_ctx_send(exchange->context, exchange->aio);
}

RequestSocket *request_socket_new(RequestSocketOwner owner) {
    static GSourceFuncs functions = {.dispatch = take_batch};
    RequestSocket *requests = (RequestSocket *)g_source_new(&functions, sizeof(RequestSocket));
    requests->owner = owner;
    requests->events = g_async_queue_new();
    requests->spare = g_async_queue_new();
    requests->connections = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_source_attach(&requests->source, NULL);
    if (nng_rep0_open(&requests->socket))
        g_error("out of memory");
    nng_socket_set_size(requests->socket, NNG_OPT_RECVMAXSZ, MAX_MESSAGE_SIZE);
    nng_pipe_notify(requests->socket, NNG_PIPE_EV_ADD_PRE, hear_pipe, requests);
    nng_pipe_notify(requests->socket, NNG_PIPE_EV_REM_POST, hear_pipe, requests);
    for (int i = 0; i < RECEIVERS; i++)
        start_receiver(requests);
    return requests;
}

bool request_socket_listen(RequestSocket *requests, const char *url, nng_tls_config *tls, int *port,
                           GError **error) {
    nng_listener listener;
    int result = nng_listener_create(&listener, requests->socket, url);
    if (result == 0 && tls) {
        nng_listener_set_bool(listener, NNG_OPT_TCP_KEEPALIVE, true);
        result = nng_listener_set_ptr(listener, NNG_OPT_TLS_CONFIG, tls);
    }
    if (result == 0)
        result = nng_listener_start(listener, 0);
    if (result == 0 && tls)
        result = nng_listener_get_int(listener, NNG_OPT_TCP_BOUND_PORT, port);
    return result == 0 ||
           fail(error, ERROR_INVALID, "cannot listen on %s: %s", url, nng_strerror(result));
}
