#include "coordinator/server.h"

#include "coordinator/auth/admission.h"
#include "coordinator/finish/artifacts.h"
#include "coordinator/finish/reducer.h"
#include "coordinator/finish/reuse.h"
#include "coordinator/http/site.h"
#include "coordinator/request_socket.h"
#include "coordinator/retention.h"
#include "coordinator/store/state_folder.h"
#include "coordinator/tree_service.h"
#include "shared/base/log.h"
#include "shared/net/address.h"
#include "shared/os/files.h"
#include "shared/os/stop.h"

#include <sys/stat.h>
#include <unistd.h>

enum {
    TICK_MS = 100,
    EXPIRY_INTERVAL_S = 3600,
};

typedef struct {
    const ServerSettings *settings;
    char *store_path;
    Authority *authority;
    Store *store;
    History *history;
    Coordinator *coordinator;
    Reducer *reducer;
    TreeService *trees; /* NULL for a single job */
    Fleet *fleet;
    RequestSocket *socket;
    IdleConnections *idle;
    int tls_port;
    Site site;
    bool stopping;
} Server;

/* ---- Requests ---- */

static void send_reply(void *exchange, const Reply *reply) {
    exchange_reply(exchange, reply);
}

static void hear_request(void *context, Exchange *exchange, Bytes bytes) {
    Server *server = context;
    g_autoptr(Request) request = message_unpack(&request__descriptor, bytes.data, bytes.size);
    Credential credential;
    g_autoptr(Reply) reply = admission_refusal(server->authority, request, &credential);
    if (reply)
        log_warning("request-refused", "from", exchange_origin(exchange), "reason",
                    reply->refusal->message);
    else if (request->body_case == REQUEST__BODY_CANCEL)
        log_info("cancel-requested", "job", LOG_NUMBER(request->cancel), "from",
                 exchange_origin(exchange), "credential", credential.name);
    else if (request->body_case == REQUEST__BODY_FETCH)
        reply = artifact_fetch(server->store, server->settings->state, request->fetch);
    else if (request->body_case == REQUEST__BODY_BLOCK_FETCH)
        reply = reuse_fetch_block(coordinator_farm(server->coordinator), request->block_fetch);
    if (reply) {
        exchange_reply(exchange, reply);
        return;
    }
    const Farm *farm = coordinator_farm(server->coordinator);
    if (farm && server->trees && is_tree_request(request)) {
        tree_service_receive(server->trees, farm, g_steal_pointer(&request), exchange);
        return;
    }
    if (request->body_case == REQUEST__BODY_POLL)
        exchange_identify_peer(exchange, request->worker);
    coordinator_receive(server->coordinator, g_steal_pointer(&request), exchange, clock_now());
}

static void hear_worker_gone(void *context, uint64_t worker) {
    coordinator_lose_worker(((Server *)context)->coordinator, worker);
}

static void settle(void *context) {
    Server *server = context;
    coordinator_settle(server->coordinator, clock_now());
    reducer_review(server->reducer);
}

/* ---- The passing of time ---- */

static gboolean tick(void *data) {
    Server *server = data;
    settle(server);
    reducer_prepare(server->reducer);
    if (server->fleet)
        fleet_review(server->fleet);
    return G_SOURCE_CONTINUE;
}

static Millis oldest_kept(const ServerSettings *settings) {
    return clock_now() - (SECONDS(24 * 60 * 60) * settings->keep_days);
}

static gboolean expire_jobs(void *data) {
    Server *server = data;
    const ServerSettings *settings = server->settings;
    g_autoptr(GArray) expired =
        retention_apply(server->store, settings->keep_jobs, oldest_kept(settings));
    settle(server);
    if (coordinator_trouble(server->coordinator))
        return G_SOURCE_CONTINUE;
    for (guint i = 0; i < expired->len; i++) {
        log_info("job-expired", "job", LOG_NUMBER(g_array_index(expired, uint64_t, i)));
        artifacts_remove(settings->state, g_array_index(expired, uint64_t, i));
    }
    database_shrink(server->store);
    if (server->history)
        database_shrink(server->history);
    return G_SOURCE_CONTINUE;
}

static gboolean expire_trees(void *data) {
    const Server *server = data;
    const Farm *farm = coordinator_farm(server->coordinator);
    if (farm)
        tree_service_expire(server->trees, farm, oldest_kept(server->settings));
    return G_SOURCE_CONTINUE;
}

static void hear_job_finished(void *context) {
    Server *server = context;
    settle(server);
    if (!server->settings->policy.single_job)
        expire_jobs(server);
}

static void hear_stop(void *context) {
    ((Server *)context)->stopping = true;
}

/* ---- Starting ---- */

static bool open_store(Server *server, bool durable, GError **error) {
    g_autoptr(GError) cause = NULL;
    server->store = store_open(server->store_path, durable, &cause);
    if (g_error_matches(cause, COVFARM_ERROR, ERROR_DAMAGED))
        return fail(error, ERROR_INVALID,
                    "%s. Restore a backup with 'covfarm restore', or move that file away "
                    "to start afresh; the finished jobs' files are kept either way",
                    cause->message);
    if (cause) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    if (!durable)
        return true;
    store_skip_lease_ids(server->store, clock_now());
    return artifacts_sweep(server->store, server->settings->state, error);
}

static bool open_state(Server *server, GError **error) {
    const ServerSettings *settings = server->settings;
    bool durable = !settings->policy.single_job;
    server->store_path = g_build_filename(settings->state, STORE_FILE, NULL);
    if (!state_folder_claim(settings->state, error) || !open_store(server, durable, error) ||
        !(server->authority = authority_open(settings->state, settings->listen != NULL, error)))
        return false;
    if (durable &&
        !(server->trees = tree_service_new(settings->state, settings->tree_limit, error)))
        return false;
    server->history = settings->history ? history_open(settings->history, durable) : NULL;
    server->coordinator = coordinator_new(settings->policy, server->store, server->history,
                                          send_reply, clock_now(), error);
    server->reducer =
        reducer_new((ReducerOwner){server->coordinator, settings->state, server->store_path,
                                   durable, hear_job_finished, server});
    return server->coordinator != NULL;
}

/* Returns the URL at which others reach it. */
static char *listen_on_tcp(Server *server, GError **error) {
    const ServerSettings *settings = server->settings;
    g_auto(Address) bound = {0};
    g_auto(Address) advertised = {0};
    if (!address_parse("--listen", settings->listen, true, &bound, error) ||
        (settings->advertise &&
         !address_parse("--advertise", settings->advertise, false, &advertised, error)))
        return NULL;
    g_autofree char *url = address_url(ACCESS_TLS_SCHEME, bound.host, bound.port);
    g_autoptr(nng_tls_config) tls = authority_server_tls(server->authority, error);
    if (!tls || !request_socket_listen(server->socket, url, tls, &bound.port, error))
        return NULL;
    server->tls_port = bound.port;
    const char *host = address_is_wildcard(&bound) ? g_get_host_name() : bound.host;
    return address_url(ACCESS_TLS_SCHEME, advertised.host ? advertised.host : host,
                       advertised.port > 0 ? advertised.port : bound.port);
}

static bool open_fleet(Server *server, GError **error) {
    const ServerSettings *settings = server->settings;
    if (settings->fleet)
        server->fleet = fleet_new(settings->fleet, settings->state, server->coordinator, error);
    return server->fleet || !settings->fleet;
}

static bool open_sockets(Server *server, GError **error) {
    const ServerSettings *settings = server->settings;
    server->idle = idle_connections_new();
    server->socket = request_socket_new(
        (RequestSocketOwner){hear_request, hear_worker_gone, settle, server, server->idle});
    if (settings->local_url &&
        !request_socket_listen(server->socket, settings->local_url, NULL, NULL, error))
        return false;
    g_autofree char *url =
        settings->listen ? listen_on_tcp(server, error) : g_strdup(settings->local_url);
    if (!url || !authority_write_default_access(server->authority, url, error))
        return false;
    server->site = (Site){.coordinator = server->coordinator,
                          .authority = server->authority,
                          .state = settings->state,
                          .store_path = server->store_path};
    int http_port = 0;
    if (settings->http && !site_open(&server->site, settings->http, &http_port, error))
        return false;
    idle_connections_watch(server->idle, server->tls_port, http_port);
    log_info("listening", "url", url, "state", settings->state, "version", COVFARM_VERSION);
    return true;
}

bool server_run(const ServerSettings *settings, GError **error) {
    static Server server; /* sources that refer to it stay until the process ends */
    server.settings = settings;
    umask(077); /* jobs' specs hold their --env values */
    stop_on_signals(hear_stop, &server);
    if (!open_state(&server, error) || !open_fleet(&server, error) || !open_sockets(&server, error))
        return false;
    if (settings->policy.single_job) {
        stop_on_cut_lifeline(hear_stop, &server);
        server.stopping = write(LIFELINE_SOCKET, "", 1) != 1;
    } else {
        expire_jobs(&server);
        g_timeout_add_seconds(EXPIRY_INTERVAL_S, expire_jobs, &server);
        g_timeout_add_seconds(EXPIRY_INTERVAL_S, expire_trees, &server);
    }
    g_timeout_add(TICK_MS, tick, &server);

    while (!server.stopping)
        g_main_context_iteration(NULL, TRUE);

    /* All that was acknowledged is in the store. A job that is being reduced starts over. */
    log_info("stopping");
    if (settings->policy.single_job)
        remove_tree(settings->state);
    return true;
}
