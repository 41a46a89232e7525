/* The table of who may do what. It holds the SHA-256 of each token, never the token.
 * Not thread-safe. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    ROLE_WORKER, /* takes tests and delivers results */
    ROLE_CLIENT, /* submits, watches, fetches and cancels jobs */
    ROLE_VIEWER, /* reads over HTTP */
} Role;

const char *role_name(Role role);
bool role_from_name(const char *name, Role *role);

enum {
    CREDENTIAL_NAME_LIMIT = 64
};

/* A plain value: there is nothing to free. */
typedef struct {
    char name[CREDENTIAL_NAME_LIMIT + 1];
    Role role;
    bool revoked;
    gint64 issued; /* Unix time */
} Credential;

bool credential_check_name(const char *name, GError **error);

typedef struct Credentials Credentials;

Credentials *credentials_new(void);
Credentials *credentials_load(const char *path, GError **error);
bool credentials_save(const Credentials *credentials, const char *path, GError **error);
void credentials_free(Credentials *credentials); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Credentials, credentials_free)

bool credentials_find_name(const Credentials *credentials, const char *name, Credential *out);
bool credentials_find_token(const Credentials *credentials, const char *token, Credential *out);
GArray *credentials_list(const Credentials *credentials); /* of Credential, revoked ones too */

/* Returns a new random token for a checked name. The name's earlier tokens stay valid. */
char *credentials_issue(Credentials *credentials, const char *name, Role role, GError **error);

/* Forgets all tokens of an existing name, for good. */
void credentials_revoke(Credentials *credentials, const char *name);

/* The address for new access files; NULL until one is set. */
char *credentials_url(const Credentials *credentials);
void credentials_set_url(Credentials *credentials, const char *url);
