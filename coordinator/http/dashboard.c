#include "coordinator/http/dashboard.h"

#include "shared/base/embedded.h"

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

HttpResponse answer_dashboard(const Query *query) {
    const char *name = *query->rest ? query->rest : "index.html";
    const EmbeddedFile *file = embedded_find(dashboard_files, name);
    if (!file)
        return http_error(NNG_HTTP_STATUS_NOT_FOUND, "there is nothing at '/%s'", name);
    Bytes content = embedded_bytes(file);
    return (HttpResponse){NNG_HTTP_STATUS_OK, media_type(name),
                          g_bytes_new_static(content.data, content.size)};
}
