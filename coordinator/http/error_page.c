#include "coordinator/http/error_page.h"

#include "shared/base/bytes.h"
#include "shared/base/json.h"

/* It has no stylesheet, because a reader who is refused could not fetch one. */
#define PAGE                                                                                       \
    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"                              \
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"                   \
    "<meta name=\"color-scheme\" content=\"light dark\">\n"                                        \
    "<title>%s · covfarm</title>\n<h1>%s</h1>\n<p>covfarm says: %s.</p>\n<p>%s</p>\n</html>\n"

HttpResponse error_page_for_browser(const HttpRequest *request, HttpResponse response) {
    if (response.status < NNG_HTTP_STATUS_BAD_REQUEST || !request->accept ||
        !strstr(request->accept, "text/html"))
        return response;
    Bytes body = bytes_of(response.body);
    json_auto_t *refusal = json_loadb((const char *)body.data, body.size, 0, NULL);
    const char *cause = json_text_at(refusal, "error");
    if (!*cause)
        return response;

    const char *title = "This page cannot be shown";
    const char *advice = "";
    if (response.status == NNG_HTTP_STATUS_UNAUTHORIZED) {
        title = "Sign in with a viewer's token";
        advice = "Load this page again. Give any user name, and the token as the password.";
    } else if (response.status == NNG_HTTP_STATUS_FORBIDDEN) {
        title = "Sign in with a viewer's token";
        advice = "Your browser remembers the token that you gave. Restart it to give another.";
    }
    g_bytes_unref(response.body);
    g_autofree char *page = g_markup_printf_escaped(PAGE, title, title, cause, advice);
    return http_text(response.status, "text/html; charset=utf-8", g_string_new(page));
}
