/* Who may talk to a coordinator: the certificates and credentials in its state folder.
 * Thread-safe, and several processes may use one folder at once. */
#pragma once

#include "coordinator/auth/credentials.h"
#include "shared/net/tls.h"

typedef struct Authority Authority;

/* Makes what the folder lacks: itself, the credentials file and, with `tls`, the certificates. */
Authority *authority_open(const char *state_folder, bool tls, GError **error);

/* For a folder on which a coordinator has run. Makes nothing. */
Authority *authority_open_existing(const char *state_folder, GError **error);

void authority_free(Authority *authority); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Authority, authority_free)

/* A new reference, for a listener. Fails if the authority was opened without `tls`. */
nng_tls_config *authority_server_tls(Authority *authority, GError **error);

/* Sees to worker.access, client.access and http.token in the state folder: a missing one is
 * issued, an existing one keeps its token and gets `url`, and a revoked one stays revoked. */
bool authority_write_default_access(Authority *authority, const char *url, GError **error);

/* Whether the token, which may be NULL, is valid now. Costs a stat and a hash, and sees what any
 * process has issued or revoked. While the credentials file cannot be read, no token is valid. */
bool authority_check(Authority *authority, const char *token, Credential *out);

/* Writes a new credential to `path`: an access file, or for a viewer the bare token. */
bool authority_issue(Authority *authority, const char *name, Role role, const char *path,
                     GError **error);
bool authority_revoke(Authority *authority, const char *name, GError **error);
GArray *authority_list(Authority *authority, GError **error); /* of Credential */
