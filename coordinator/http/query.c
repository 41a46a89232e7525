#include "coordinator/http/query.h"

#include "coordinator/core/status.h"

bool query_number(const Query *query, const char *name, uint64_t least, uint64_t most,
                  uint64_t *value, GError **error) {
    const char *text = g_hash_table_lookup(query->parameters, name);
    return !text || g_ascii_string_to_unsigned(text, 10, least, most, value, NULL) ||
           fail(error, ERROR_INVALID,
                "%s takes a whole number from %" G_GUINT64_FORMAT " to %" G_GUINT64_FORMAT
                ", not '%s'",
                name, least, most, text);
}

const char *query_text(const Query *query, const char *name) {
    const char *text = g_hash_table_lookup(query->parameters, name);
    return text ? text : "";
}

HttpResponse bad_request(const GError *error) {
    return http_error(NNG_HTTP_STATUS_BAD_REQUEST, "%s", error->message);
}

HttpResponse store_trouble(const char *cause) {
    return http_error(NNG_HTTP_STATUS_SERVICE_UNAVAILABLE,
                      "the coordinator cannot use its state: %s", cause);
}

typedef struct {
    const Coordinator *coordinator;
    CoordinatorLook *look;
    void *context;
    GAsyncQueue *done;
} MainThreadCall;

static gboolean run_call(void *data) {
    MainThreadCall *call = data;
    call->look(call->coordinator, call->context);
    g_autoptr(GAsyncQueue) done = g_async_queue_ref(call->done);
    g_async_queue_push(done, call);
    return G_SOURCE_REMOVE;
}

void look_at_coordinator(const Site *site, CoordinatorLook *look, void *context) {
    g_autoptr(GAsyncQueue) done = g_async_queue_new();
    MainThreadCall call = {site->coordinator, look, context, done};
    g_idle_add_full(G_PRIORITY_DEFAULT, run_call, &call, NULL);
    g_async_queue_pop(done);
}

typedef struct {
    FarmLook *look;
    void *context;
    GError **error;
    bool looked;
} FarmCall;

static void run_farm_call(const Coordinator *coordinator, void *context) {
    FarmCall *call = context;
    const Farm *farm = coordinator_farm(coordinator);
    call->looked = farm != NULL;
    if (farm)
        call->look(farm, call->context);
    else
        fail(call->error, ERROR_UNREACHABLE, "%s", coordinator_trouble(coordinator));
}

bool look_at_farm(const Site *site, FarmLook *look, void *context, GError **error) {
    FarmCall call = {.look = look, .context = context, .error = error};
    look_at_coordinator(site, run_farm_call, &call);
    return call.looked;
}

typedef struct {
    uint64_t id;
    JobStatus *status;
} JobSearch;

static void find_job(const Farm *farm, void *context) {
    JobSearch *search = context;
    search->status = status_of_job(farm, search->id);
}

bool look_up_job(const Site *site, uint64_t id, JobStatus **status, GError **error) {
    JobSearch search = {.id = id};
    bool looked = look_at_farm(site, find_job, &search, error);
    *status = search.status;
    return looked;
}
