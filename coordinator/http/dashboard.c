#include "coordinator/http/dashboard.h"

#include "coverage/site/coverage_site.h"

extern const EmbeddedFile dashboard_files[];

static const char *media_type(const char *name) {
    static const char *const types[][2] = {{".html", "text/html; charset=utf-8"},
                                           {".css", "text/css; charset=utf-8"},
                                           {".js", "text/javascript; charset=utf-8"},
                                           {".svg", "image/svg+xml"}};
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (g_str_has_suffix(name, types[i][0]))
            return types[i][1];
    return "text/plain; charset=utf-8";
}

/* What follows "jobs/ID/coverage" in a path, or NULL. Every job has the same pages, which ask the
 * API for the job in their address. */
static const char *rest_of_coverage_path(const char *path) {
    if (!g_str_has_prefix(path, "jobs/"))
        return NULL;
    path += strlen("jobs/");
    size_t digits = strspn(path, "0123456789");
    return digits > 0 && g_str_has_prefix(path + digits, "/coverage")
               ? path + digits + strlen("/coverage")
               : NULL;
}

static const EmbeddedFile *find_file(const char *path) {
    const char *rest = rest_of_coverage_path(path);
    if (!rest)
        return embedded_find(dashboard_files, *path ? path : "index.html");
    if (g_str_has_prefix(rest, "/" SITE_FOLDER "/"))
        return embedded_find(coverage_pages, rest + strlen("/" SITE_FOLDER "/"));
    return g_str_equal(rest, "/") ? embedded_find(coverage_pages, "index.html") : NULL;
}

HttpResponse answer_dashboard(const Query *query) {
    const EmbeddedFile *file = find_file(query->rest);
    bool lacks_slash = g_strcmp0(rest_of_coverage_path(query->rest), "") == 0;
    if (!file)
        return http_error(NNG_HTTP_STATUS_NOT_FOUND, "there is nothing at '/%s'%s", query->rest,
                          lacks_slash ? "; end the address with a slash" : "");
    Bytes content = embedded_bytes(file);
    return (HttpResponse){NNG_HTTP_STATUS_OK, media_type(file->name),
                          g_bytes_new_static(content.data, content.size)};
}
