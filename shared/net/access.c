#include "shared/net/access.h"

#include "shared/base/error.h"
#include "shared/net/secret_file.h"

static const char KIND[] = "covfarm access";

static bool uses_tls(const Access *access) {
    return access->url && g_str_has_prefix(access->url, ACCESS_TLS_SCHEME);
}

static bool is_valid_url(const char *url) {
    if (g_str_has_prefix(url, ACCESS_LOCAL_SCHEME))
        return !g_str_equal(url, ACCESS_LOCAL_SCHEME);
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);
    return g_str_has_prefix(url, ACCESS_TLS_SCHEME) && uri && *g_uri_get_host(uri) &&
           g_uri_get_port(uri) > 0;
}

static bool check(const Access *access, const char *path, GError **error) {
    if (!access->url || !is_valid_url(access->url))
        return fail(error, ERROR_INVALID,
                    "%s: the url must be " ACCESS_TLS_SCHEME "HOST:PORT or " ACCESS_LOCAL_SCHEME
                    "PATH; there is no TCP without TLS",
                    path);
    const struct {
        const char *name;
        const char *value;
        bool needed;
    } fields[] = {
        {"token", access->token, true},
        {"ca", access->ca, uses_tls(access)},
        {"certificate", access->certificate, uses_tls(access)},
        {"key", access->key, uses_tls(access)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        if (fields[i].needed && !(fields[i].value && *fields[i].value))
            return fail(error, ERROR_INVALID, "%s has no '%s'; copy the whole access file again",
                        path, fields[i].name);
    return true;
}

Access *access_load(const char *path, GError **error) {
    g_autoptr(GKeyFile) file = secret_file_load(path, KIND, error);
    if (!file)
        return NULL;
    g_autoptr(Access) access = g_new0(Access, 1);
    access->url = g_key_file_get_string(file, KIND, "url", NULL);
    access->token = g_key_file_get_string(file, KIND, "token", NULL);
    if (uses_tls(access)) {
        access->ca = g_key_file_get_string(file, KIND, "ca", NULL);
        access->certificate = g_key_file_get_string(file, KIND, "certificate", NULL);
        access->key = g_key_file_get_string(file, KIND, "key", NULL);
    }
    return check(access, path, error) ? g_steal_pointer(&access) : NULL;
}

bool access_save(const Access *access, const char *path, GError **error) {
    if (!check(access, path, error))
        return false;
    g_autoptr(GKeyFile) file = secret_file_new(KIND);
    g_key_file_set_string(file, KIND, "url", access->url);
    g_key_file_set_string(file, KIND, "token", access->token);
    if (uses_tls(access)) {
        g_key_file_set_string(file, KIND, "ca", access->ca);
        g_key_file_set_string(file, KIND, "certificate", access->certificate);
        g_key_file_set_string(file, KIND, "key", access->key);
    }
    return secret_file_save(file, path, error);
}

void access_free(Access *access) {
    if (!access)
        return;
    g_free(access->url);
    g_free(access->ca);
    g_free(access->certificate);
    g_free(access->key);
    g_free(access->token);
    g_free(access);
}

Access *access_copy(const Access *access) {
    Access *copy = g_new(Access, 1);
    *copy = (Access){g_strdup(access->url), g_strdup(access->ca), g_strdup(access->certificate),
                     g_strdup(access->key), g_strdup(access->token)};
    return copy;
}
