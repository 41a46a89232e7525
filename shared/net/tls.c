#include "shared/net/tls.h"

#include "shared/base/error.h"

static bool succeeded(int result, const char *what, GError **error) {
    return result == 0 ||
           fail(error, ERROR_INVALID, "cannot use %s: %s", what, nng_strerror(result));
}

static nng_tls_config *mutual_config(nng_tls_mode mode, const char *ca, const char *certificate,
                                     const char *key, GError **error) {
    if (!ca || !certificate || !key) {
        fail(error, ERROR_INVALID, "TLS needs a CA, a certificate and a key");
        return NULL;
    }
    g_autoptr(nng_tls_config) config = NULL;
    bool ready =
        succeeded(nng_tls_config_alloc(&config, mode), "TLS", error) &&
        succeeded(nng_tls_config_version(config, NNG_TLS_1_2, NNG_TLS_1_2), "TLS 1.2", error) &&
        succeeded(nng_tls_config_auth_mode(config, NNG_TLS_AUTH_MODE_REQUIRED), "TLS", error) &&
        succeeded(nng_tls_config_ca_chain(config, ca, NULL), "the CA's certificate", error) &&
        succeeded(nng_tls_config_own_cert(config, certificate, key, NULL),
                  "the certificate and its key", error);
    return ready ? g_steal_pointer(&config) : NULL;
}

nng_tls_config *tls_client_config(const Access *access, GError **error) {
    g_autoptr(nng_tls_config) config =
        mutual_config(NNG_TLS_MODE_CLIENT, access->ca, access->certificate, access->key, error);
    if (!config || !succeeded(nng_tls_config_server_name(config, TLS_SERVER_NAME), "TLS", error))
        return NULL;
    return g_steal_pointer(&config);
}

nng_tls_config *tls_server_config(const char *ca, const char *certificate, const char *key,
                                  GError **error) {
    return mutual_config(NNG_TLS_MODE_SERVER, ca, certificate, key, error);
}
