/* TLS settings for nng, in which each side must show a certificate from the farm's own CA.
 * Set one as NNG_OPT_TLS_CONFIG on a dialer or listener, which takes a reference of its own. */
#pragma once

#include "shared/net/access.h"

#include <nng/nng.h>
#include <nng/supplemental/tls/tls.h>

/* The name in the coordinator's certificate and in no other. It stands in for a host name, so that
 * the coordinator may have any address, and no member can pose as it. */
#define TLS_SERVER_NAME "coordinator.covfarm.invalid"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(nng_tls_config, nng_tls_config_free)

nng_tls_config *tls_client_config(const Access *access, GError **error);
nng_tls_config *tls_server_config(const char *ca, const char *certificate, const char *key,
                                  GError **error);
