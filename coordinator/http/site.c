#include "coordinator/http/site.h"

#include "coordinator/http/coverage.h"
#include "coordinator/http/error_page.h"
#include "coordinator/http/limits.h"
#include "coordinator/http/monitoring.h"
#include "coordinator/http/routes.h"
#include "shared/base/log.h"

#define JOB_PREFIX "/v1/jobs/"

/* ---- Routes ---- */

#define COVERAGE_PREFIX "/coverage/" /* after /v1/jobs/ID */

static const Route coverage_routes[] = {
    {.path = COVERAGE_PREFIX "*", .answer = answer_coverage, .reads_store = true},
    {0},
};

static HttpResponse take_route(const Route *route, Query query) {
    if (!route->reads_store)
        return route->answer(&query);
    g_autoptr(GError) error = NULL;
    Store *store = g_async_queue_try_pop(query.site->spare_stores);
    if (!store && !(store = store_open(query.site->store_path, false, &error)))
        return store_trouble(error->message);
    query.store = store;
    HttpResponse response = route->answer(&query);
    bool sound = database_was_sound(store, &error) && database_commit(store, &error);
    if (sound && g_async_queue_length(query.site->spare_stores) < HTTP_SPARE_STORES)
        g_async_queue_push(query.site->spare_stores, store);
    else
        database_close(store);
    if (sound)
        return response;
    g_bytes_unref(response.body); /* a read failed, so something may be missing from it */
    return store_trouble(error->message);
}

/* The routes are for what follows the first `start` bytes of the path. */
static HttpResponse choose_route(const Route *routes, const char *whole, size_t start,
                                 Query query) {
    const char *path = whole + start;
    for (const Route *route = routes; route->path; route++) {
        size_t fixed = strcspn(route->path, "*");
        if (strncmp(path, route->path, fixed) == 0 && (route->path[fixed] || !path[fixed])) {
            query.rest = path + fixed;
            return take_route(route, query);
        }
    }
    return http_error(NNG_HTTP_STATUS_NOT_FOUND, "there is nothing at '%s'", whole);
}

static HttpResponse choose_job_route(const char *path, Query query) {
    size_t start = strlen(JOB_PREFIX);
    g_autofree char *id = g_strndup(path + start, strcspn(path + start, "/"));
    g_autoptr(GError) error = NULL;
    uint64_t number;
    if (g_ascii_string_to_unsigned(id, 10, 1, G_MAXINT64, &number, NULL) &&
        !look_up_job(query.site, number, &query.job, &error))
        return store_trouble(error->message);
    if (!query.job)
        return http_error(NNG_HTTP_STATUS_NOT_FOUND, "there is no job %s, or it has expired", id);
    start += strlen(id);
    const Route *routes =
        g_str_has_prefix(path + start, COVERAGE_PREFIX) ? coverage_routes : job_routes;
    HttpResponse response = choose_route(routes, path, start, query);
    message_free(query.job);
    return response;
}

/* ---- Admission ---- */

/* Programs send a bearer token. A browser sends it as the password of any user. */
static char *token_of(const char *authorization) {
    g_auto(GStrv) words = g_strsplit(authorization ? authorization : "", " ", 2);
    if (g_strv_length(words) != 2)
        return NULL;
    if (g_ascii_strcasecmp(words[0], "Bearer") == 0)
        return g_strdup(g_strstrip(words[1]));
    if (g_ascii_strcasecmp(words[0], "Basic") != 0)
        return NULL;
    size_t size;
    g_autofree guchar *decoded = g_base64_decode(words[1], &size);
    g_autofree char *login = g_strndup((const char *)decoded, size);
    char *colon = strchr(login, ':');
    return colon ? g_strdup(g_strstrip(colon + 1)) : NULL;
}

static HttpResponse admit(const HttpRequest *request, const char *path, Query query) {
    if (g_str_equal(path, "/healthz"))
        return answer_health(&query);
    g_autofree char *token = token_of(request->authorization);
    Credential credential;
    if (!authority_check(query.site->authority, token, &credential))
        return http_error(NNG_HTTP_STATUS_UNAUTHORIZED,
                          "%s: send that of http.token, in the coordinator's state folder, as a "
                          "bearer token or as the password",
                          token ? "the token is unknown or revoked" : "there is no token");
    /* The others are too powerful to make a habit of sending them without TLS. */
    if (credential.role != ROLE_VIEWER)
        return http_error(NNG_HTTP_STATUS_FORBIDDEN,
                          "the credential '%s' is a %s's, and this takes a viewer's",
                          credential.name, role_name(credential.role));
    return g_str_has_prefix(path, JOB_PREFIX) ? choose_job_route(path, query)
                                              : choose_route(farm_routes, path, 0, query);
}

static HttpResponse parse_and_admit(const Site *site, const HttpRequest *request) {
    if (!g_str_equal(request->method, "GET") && !g_str_equal(request->method, "HEAD"))
        return http_error(NNG_HTTP_STATUS_METHOD_NOT_ALLOWED, "this API only reads: use GET");
    g_autoptr(GError) error = NULL;
    g_autofree char *path = NULL;
    g_autofree char *query = NULL;
    if (!g_uri_split(request->target, G_URI_FLAGS_ENCODED_QUERY, NULL, NULL, NULL, NULL, &path,
                     &query, NULL, &error))
        return bad_request(error);
    g_autoptr(GHashTable) parameters =
        g_uri_parse_params(query ? query : "", -1, "&", G_URI_PARAMS_NONE, &error);
    if (!parameters)
        return bad_request(error);
    return admit(request, path, (Query){.site = site, .parameters = parameters});
}

static HttpResponse answer_request(void *site, const HttpRequest *request) {
    return error_page_for_browser(request, parse_and_admit(site, request));
}

bool site_open(Site *site, const char *host_and_port, int *port, GError **error) {
    site->spare_stores = g_async_queue_new();
    g_auto(Address) address = {0};
    if (!address_parse("--http", host_and_port, true, &address, error) ||
        !http_listen(&address, answer_request, site, error))
        return false;
    *port = address.port;
    g_autofree char *url = address_url("http://", address.host, address.port);
    log_info("http-listening", "url", url);
    return true;
}
