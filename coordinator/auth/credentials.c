/* Each credential is a group of the key file. One with no hashes is revoked. */
#include "coordinator/auth/credentials.h"

#include "shared/base/error.h"
#include "shared/net/secret_file.h"

#include <sys/random.h>

static const char KIND[] = "covfarm credentials"; /* with its space, never a credential's name */

static const char *const role_names[] = {
    [ROLE_WORKER] = "worker",
    [ROLE_CLIENT] = "client",
    [ROLE_VIEWER] = "viewer",
};

struct Credentials {
    GKeyFile *file;
    GHashTable *names; /* by a token's hash */
};

const char *role_name(Role role) {
    return role_names[role];
}

bool role_from_name(const char *name, Role *role) {
    for (size_t i = 0; i < G_N_ELEMENTS(role_names); i++) {
        if (g_strcmp0(name, role_names[i]) == 0) {
            *role = (Role)i;
            return true;
        }
    }
    return false;
}

bool credential_check_name(const char *name, GError **error) {
    if (strlen(name) <= CREDENTIAL_NAME_LIMIT &&
        g_regex_match_simple("\\A[A-Za-z0-9][A-Za-z0-9._@-]*\\z", name, G_REGEX_RAW, 0))
        return true;
    return fail(error, ERROR_INVALID,
                "a credential's name has up to %d letters, digits and . _ @ -, and starts with a "
                "letter or a digit",
                CREDENTIAL_NAME_LIMIT);
}

static void index_hashes(Credentials *credentials) {
    g_hash_table_remove_all(credentials->names);
    g_auto(GStrv) names = g_key_file_get_groups(credentials->file, NULL);
    for (char **name = names; *name; name++) {
        g_auto(GStrv) hashes =
            g_key_file_get_string_list(credentials->file, *name, "sha256", NULL, NULL);
        for (char **hash = hashes; hash && *hash; hash++)
            g_hash_table_insert(credentials->names, g_strdup(*hash), g_strdup(*name));
    }
}

static Credentials *adopt(GKeyFile *file) {
    Credentials *credentials = g_new0(Credentials, 1);
    credentials->file = file;
    credentials->names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    index_hashes(credentials);
    return credentials;
}

Credentials *credentials_new(void) {
    return adopt(secret_file_new(KIND));
}

Credentials *credentials_load(const char *path, GError **error) {
    GKeyFile *file = secret_file_load(path, KIND, error);
    return file ? adopt(file) : NULL;
}

bool credentials_save(const Credentials *credentials, const char *path, GError **error) {
    return secret_file_save(credentials->file, path, error);
}

void credentials_free(Credentials *credentials) {
    if (!credentials)
        return;
    g_key_file_unref(credentials->file);
    g_hash_table_unref(credentials->names);
    g_free(credentials);
}

bool credentials_find_name(const Credentials *credentials, const char *name, Credential *out) {
    g_autofree char *role = g_key_file_get_string(credentials->file, name, "role", NULL);
    if (!role_from_name(role, &out->role))
        return false;
    g_strlcpy(out->name, name, sizeof out->name);
    out->revoked = !g_key_file_has_key(credentials->file, name, "sha256", NULL);
    out->issued = g_key_file_get_int64(credentials->file, name, "issued", NULL);
    return true;
}

/* Only hashes are compared, so the time that it takes tells nothing about a token. */
bool credentials_find_token(const Credentials *credentials, const char *token, Credential *out) {
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1);
    const char *name = g_hash_table_lookup(credentials->names, hash);
    return name && credentials_find_name(credentials, name, out);
}

GArray *credentials_list(const Credentials *credentials) {
    GArray *list = g_array_new(FALSE, FALSE, sizeof(Credential));
    g_auto(GStrv) names = g_key_file_get_groups(credentials->file, NULL);
    for (char **name = names; *name; name++) {
        Credential credential;
        if (credentials_find_name(credentials, *name, &credential))
            g_array_append_val(list, credential);
    }
    return list;
}

char *credentials_issue(Credentials *credentials, const char *name, Role role, GError **error) {
    guchar entropy[32];
    if (getentropy(entropy, sizeof entropy) != 0) {
        fail_errno(error, "cannot make a token");
        return NULL;
    }
    char *token = g_compute_checksum_for_data(G_CHECKSUM_SHA256, entropy, sizeof entropy);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1);
    g_autofree char *earlier = g_key_file_get_value(credentials->file, name, "sha256", NULL);
    g_autofree char *hashes = g_strconcat(hash, ";", earlier, NULL);
    g_key_file_set_string(credentials->file, name, "role", role_name(role));
    g_key_file_set_int64(credentials->file, name, "issued", g_get_real_time() / G_USEC_PER_SEC);
    g_key_file_set_value(credentials->file, name, "sha256", hashes);
    index_hashes(credentials);
    return token;
}

void credentials_revoke(Credentials *credentials, const char *name) {
    g_key_file_remove_key(credentials->file, name, "sha256", NULL);
    index_hashes(credentials);
}

char *credentials_url(const Credentials *credentials) {
    return g_key_file_get_string(credentials->file, KIND, "url", NULL);
}

void credentials_set_url(Credentials *credentials, const char *url) {
    g_key_file_set_string(credentials->file, KIND, "url", url);
}
