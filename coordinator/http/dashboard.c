#include "coordinator/http/dashboard.h"

#define EACH_FILE(X)                                                                               \
    X(index, html, "text/html; charset=utf-8")                                                     \
    X(style, css, "text/css; charset=utf-8")                                                       \
    X(icon, svg, "image/svg+xml")                                                                  \
    X(main, js, SCRIPT)                                                                            \
    X(api, js, SCRIPT)                                                                             \
    X(parts, js, SCRIPT)                                                                           \
    X(overview, js, SCRIPT)                                                                        \
    X(job, js, SCRIPT)                                                                             \
    X(failures, js, SCRIPT)                                                                        \
    X(timeline, js, SCRIPT)                                                                        \
    X(trend, js, SCRIPT)
#define SCRIPT "text/javascript; charset=utf-8"

#define DECLARE(name, extension, type)                                                             \
    extern const uint8_t dashboard_##name[], dashboard_##name##_end[];
EACH_FILE(DECLARE)

#define DESCRIBE(name, extension, type)                                                            \
    {#name "." #extension, type, dashboard_##name, dashboard_##name##_end},
static const struct {
    const char *name;
    const char *type;
    const uint8_t *start;
    const uint8_t *end;
} files[] = {EACH_FILE(DESCRIBE)};

HttpResponse answer_dashboard(const Query *query) {
    const char *name = *query->rest ? query->rest : "index.html";
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        size_t size = (uintptr_t)files[i].end - (uintptr_t)files[i].start;
        if (g_str_equal(files[i].name, name))
            return (HttpResponse){NNG_HTTP_STATUS_OK, files[i].type,
                                  g_bytes_new_static(files[i].start, size)};
    }
    return http_error(NNG_HTTP_STATUS_NOT_FOUND, "there is nothing at '/%s'", name);
}
