/* The dialling thread and nng's own touch a connection only through its atomic members. */
#include "shared/net/connection.h"

#include "proto/wire.h"
#include "shared/base/error.h"
#include "shared/net/tls.h"

#include <nng/protocol/reqrep0/req.h>
#include <nng/supplemental/util/platform.h>

enum {
    REDIAL_SOONEST_MS = 50,
    REDIAL_LATEST_MS = 1000,
    LONGEST_CLEANUP_MS = 1000,
    LONGEST_DIAL_MS = 10 * 1000,
    WATCH_INTERVAL_MS = 1000,
    REJECTIONS_TO_BELIEVE = 3,
};

struct Connection {
    char *url;
    nng_tls_config *tls; /* NULL for a local socket */
    nng_socket socket;
    nng_dialer dialer;
    int pipe;          /* atomic: the id of nng's connection, or 0 */
    int dial_error;    /* atomic: why there is none, or 0 if that is not known */
    int was_connected; /* atomic: since count_rejections last looked */
    uint64_t earlier_rejections;
    int closed_pipe; /* the latest that was closed for its silence */
    Millis closed_at;
    Millis dialling_since; /* NEVER while it is connected */
    bool has_connected;
};

static void track_pipe(nng_pipe pipe, nng_pipe_ev event, void *data) {
    Connection *connection = data;
    if (event == NNG_PIPE_EV_ADD_POST) {
        g_atomic_int_set(&connection->pipe, nng_pipe_id(pipe));
        g_atomic_int_set(&connection->dial_error, 0);
        g_atomic_int_set(&connection->was_connected, true);
    } else {
        g_atomic_int_compare_and_exchange(&connection->pipe, nng_pipe_id(pipe), 0);
    }
    g_main_context_wakeup(NULL);
}

typedef struct {
    Connection *connection;
    nng_dialer dialer;
} Dialling;

/* Only a blocking dial tells why it failed. After one success, nng redials by itself. */
static void *dial_until_connected(void *data) {
    g_autofree Dialling *dialling = data;
    Connection *connection = dialling->connection;
    for (int pause = REDIAL_SOONEST_MS;; pause = MIN(2 * pause, REDIAL_LATEST_MS)) {
        int result = nng_dialer_start(dialling->dialer, 0);
        if (result == NNG_ECLOSED || result == NNG_ECANCELED ||
            (result == NNG_ENOENT && connection->tls)) /* it was replaced */
            return NULL;
        g_atomic_int_set(&connection->dial_error, result);
        g_main_context_wakeup(NULL);
        if (result == 0)
            return NULL;
        nng_msleep(pause);
    }
}

static void start_dialling_thread(Connection *connection) {
    Dialling dialling = {connection, connection->dialer};
    g_thread_unref(
        g_thread_new("dialer", dial_until_connected, g_memdup2(&dialling, sizeof dialling)));
}

static int create_dialer(Connection *connection) {
    int result = nng_dialer_create(&connection->dialer, connection->socket, connection->url);
    if (result != 0 || !connection->tls)
        return result;
    nng_dialer_set_bool(connection->dialer, NNG_OPT_TCP_KEEPALIVE, true);
    return nng_dialer_set_ptr(connection->dialer, NNG_OPT_TLS_CONFIG, connection->tls);
}

static uint64_t dialer_statistic(const Connection *connection, const char *name) {
    nng_stat *all;
    if (nng_stats_get(&all) != 0)
        return 0;
    nng_stat *statistic = nng_stat_find(nng_stat_find_dialer(all, connection->dialer), name);
    uint64_t value = statistic ? nng_stat_value(statistic) : 0;
    nng_stats_free(all);
    return value;
}

static void replace_dialer(Connection *connection) {
    nng_dialer_close(connection->dialer);
    connection->earlier_rejections = 0;
    connection->dialling_since = clock_now();
    if (create_dialer(connection) != 0)
        g_error("out of memory");
    if (connection->has_connected)
        nng_dialer_start(connection->dialer, NNG_FLAG_NONBLOCK);
    else
        start_dialling_thread(connection);
}

/* A proxy or a tunnel may accept a connection and never answer. nng would wait for its handshake
 * for ever, so a dialer that has had no connection for a while makes way for a new one. */
static gboolean watch_dialer(void *data) {
    Connection *connection = data;
    Millis now = clock_now();
    if (g_atomic_int_get(&connection->pipe)) {
        connection->has_connected = true;
        connection->dialling_since = NEVER;
    } else if (connection->dialling_since == NEVER) {
        connection->dialling_since = now;
    } else if (now - connection->dialling_since >= LONGEST_DIAL_MS) {
        replace_dialer(connection);
    }
    return G_SOURCE_CONTINUE;
}

static int open_socket(Connection *connection) {
    int result = nng_req0_open(&connection->socket);
    if (result != 0)
        return result;
    nng_socket_set_ms(connection->socket, NNG_OPT_REQ_RESENDTIME, NNG_DURATION_INFINITE);
    nng_socket_set_ms(connection->socket, NNG_OPT_RECONNMINT, REDIAL_SOONEST_MS);
    nng_socket_set_ms(connection->socket, NNG_OPT_RECONNMAXT, REDIAL_LATEST_MS);
    nng_socket_set_size(connection->socket, NNG_OPT_RECVMAXSZ, MAX_MESSAGE_SIZE);
    nng_pipe_notify(connection->socket, NNG_PIPE_EV_ADD_POST, track_pipe, connection);
    nng_pipe_notify(connection->socket, NNG_PIPE_EV_REM_POST, track_pipe, connection);
    return create_dialer(connection);
}

Connection *connection_new(const Access *access, GError **error) {
    g_autoptr(nng_tls_config) tls = NULL;
    if (g_str_has_prefix(access->url, ACCESS_TLS_SCHEME) &&
        !(tls = tls_client_config(access, error))) {
        g_prefix_error(error, "the access file is damaged, so copy all of it again: ");
        return NULL;
    }
    Connection *connection = g_new(Connection, 1);
    *connection = (Connection){.url = g_strdup(access->url), .tls = g_steal_pointer(&tls)};
    int result = open_socket(connection);
    if (result != 0) {
        fail(error, ERROR_INVALID, "cannot dial %s: %s", access->url, nng_strerror(result));
        return NULL;
    }
    connection->dialling_since = clock_now();
    start_dialling_thread(connection);
    if (connection->tls)
        g_timeout_add(WATCH_INTERVAL_MS, watch_dialer, connection);
    return connection;
}

nng_socket connection_socket(const Connection *connection) {
    return connection->socket;
}

const char *connection_url(const Connection *connection) {
    return connection->url;
}

bool connection_is_rejected(Connection *connection) {
    int result = g_atomic_int_get(&connection->dial_error);
    return result == NNG_ECRYPTO || result == NNG_EPEERAUTH;
}

static bool fail_to_reach(Connection *connection, int result, GError **error) {
    if (connection_is_rejected(connection))
        return fail(error, ERROR_UNREACHABLE,
                    "the TLS handshake with %s failed: the access file is not from this "
                    "coordinator, or its certificates were replaced. Get a new one",
                    connection->url);
    int dial_error = g_atomic_int_get(&connection->dial_error);
    return fail(error, ERROR_UNREACHABLE, "cannot reach the coordinator at %s: %s", connection->url,
                nng_strerror(dial_error ? dial_error : result));
}

static gboolean raise_flag(void *flag) {
    *(bool *)flag = true;
    return G_SOURCE_CONTINUE;
}

bool connection_await(Connection *connection, Millis patience, GError **error) {
    bool late = false;
    guint timer = g_timeout_add((guint)patience, raise_flag, &late);
    while (!late && !g_atomic_int_get(&connection->pipe) && !connection_is_rejected(connection))
        g_main_context_iteration(NULL, TRUE);
    g_source_remove(timer);
    return g_atomic_int_get(&connection->pipe) || fail_to_reach(connection, NNG_ETIMEDOUT, error);
}

/* nng 1.5 can hang for good in cleaning up a connection that was closed as a reply arrived. Its
 * dialer then never dials again, but a new one does. */
static void replace_stuck_dialer(Connection *connection) {
    if (clock_now() - connection->closed_at >= LONGEST_CLEANUP_MS &&
        dialer_statistic(connection, "pipes") > 0)
        replace_dialer(connection);
}

void connection_replace_silent(Connection *connection) {
    int pipe = g_atomic_int_get(&connection->pipe);
    if (connection->tls && pipe && pipe != connection->closed_pipe) {
        nng_pipe_close((nng_pipe){(uint32_t)pipe});
        connection->closed_pipe = pipe;
        connection->closed_at = clock_now();
    } else if (connection->closed_pipe) {
        replace_stuck_dialer(connection);
    }
}

/* Only nng's statistics tell that its redials fail in the TLS handshake, as they do once the
 * coordinator has new certificates. A single such failure may be a handshake that was cut off. */
static void count_rejections(Connection *connection) {
    uint64_t rejections = dialer_statistic(connection, "auth");
    if (g_atomic_int_compare_and_exchange(&connection->was_connected, true, false))
        connection->earlier_rejections = rejections;
    else if (rejections >= connection->earlier_rejections + REJECTIONS_TO_BELIEVE)
        g_atomic_int_set(&connection->dial_error, NNG_EPEERAUTH);
}

void connection_explain(Connection *connection, int result, GError **error) {
    count_rejections(connection);
    fail_to_reach(connection, result, error);
}
