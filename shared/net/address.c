#include "shared/net/address.h"

#include "shared/base/error.h"

#include <string.h>

bool address_parse(const char *option, const char *text, bool needs_port, Address *address,
                   GError **error) {
    g_autofree char *uri = g_strconcat("//", text, NULL);
    if (strpbrk(text, "/@?#") ||
        !g_uri_split(uri, G_URI_FLAGS_NONE, NULL, NULL, &address->host, &address->port, NULL, NULL,
                     NULL, NULL) ||
        (needs_port && address->port < 0))
        return fail(error, ERROR_INVALID, "%s takes HOST:PORT, such as 0.0.0.0:7411, not '%s'",
                    option, text);
    if (!*address->host || g_str_equal(address->host, "*")) {
        g_free(address->host);
        address->host = g_strdup("0.0.0.0");
    }
    return true;
}

void address_clear(Address *address) {
    g_free(address->host);
}

bool address_is_wildcard(const Address *address) {
    return g_str_equal(address->host, "0.0.0.0") || g_str_equal(address->host, "::");
}

char *address_url(const char *scheme, const char *host, int port) {
    return g_strdup_printf(strchr(host, ':') ? "%s[%s]:%d" : "%s%s:%d", scheme, host, port);
}
