/* Files are only ever replaced whole. A change takes the folder's lock, reads the credentials
 * afresh and writes them back; a check takes no file lock. A token's own file is written before
 * the token becomes valid, so a crash leaves at most a file that opens nothing. */
#include "coordinator/auth/authority.h"

#include "coordinator/auth/certificates.h"
#include "shared/base/error.h"
#include "shared/base/log.h"
#include "shared/os/descriptor.h"
#include "shared/os/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

struct Authority {
    char *folder;
    char *credentials_path;
    Certificates *certificates; /* NULL without TLS */

    GMutex mutex; /* guards the rest */
    Credentials *cached;
    FILE *cached_file; /* held open, so that no later version can get its inode number */
    struct stat cached_status;
    bool warned;
};

typedef struct {
    const char *name;
    Role role;
    const char *file;
} DefaultCredential;

static const DefaultCredential defaults[] = {
    {"worker", ROLE_WORKER, "worker.access"},
    {"client", ROLE_CLIENT, "client.access"},
    {"http", ROLE_VIEWER, "http.token"},
};

static bool lock_folder(const Authority *authority, Descriptor *lock, GError **error) {
    g_autofree char *path = g_strconcat(authority->credentials_path, ".lock", NULL);
    *lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return (*lock >= 0 && flock(*lock, LOCK_EX) == 0) || fail_errno(error, "cannot lock %s", path);
}

static Credentials *load_for_change(const Authority *authority, Descriptor *lock, GError **error) {
    if (!lock_folder(authority, lock, error))
        return NULL;
    return credentials_load(authority->credentials_path, error);
}

static Authority *authority_new(const char *state_folder) {
    Authority *authority = g_new0(Authority, 1);
    authority->folder = g_strdup(state_folder);
    authority->credentials_path = g_build_filename(state_folder, "credentials", NULL);
    g_mutex_init(&authority->mutex);
    return authority;
}

static bool open_certificates(Authority *authority, bool make, GError **error) {
    g_autofree char *path = g_build_filename(authority->folder, "certificates", NULL);
    if (g_file_test(path, G_FILE_TEST_EXISTS)) {
        authority->certificates = certificates_load(path, error);
        return authority->certificates != NULL;
    }
    if (!make)
        return true;
    authority->certificates = certificates_generate(error);
    return authority->certificates && certificates_save(authority->certificates, path, error);
}

static bool open_credentials(const Authority *authority, GError **error) {
    const char *path = authority->credentials_path;
    bool exists = g_file_test(path, G_FILE_TEST_EXISTS);
    g_autoptr(Credentials) credentials = exists ? credentials_load(path, error) : credentials_new();
    return credentials && (exists || credentials_save(credentials, path, error));
}

Authority *authority_open(const char *state_folder, bool tls, GError **error) {
    if (g_mkdir_with_parents(state_folder, 0700) != 0) {
        fail_errno(error, "cannot make the state folder %s", state_folder);
        return NULL;
    }
    g_autoptr(Authority) authority = authority_new(state_folder);
    g_auto(Descriptor) lock = -1;
    if (!lock_folder(authority, &lock, error) ||
        (tls && !open_certificates(authority, true, error)) || !open_credentials(authority, error))
        return NULL;
    return g_steal_pointer(&authority);
}

Authority *authority_open_existing(const char *state_folder, GError **error) {
    g_autoptr(Authority) authority = authority_new(state_folder);
    struct stat status;
    if (stat(authority->credentials_path, &status) != 0) {
        fail_errno(error, "cannot use %s as a coordinator's state folder: %s", state_folder,
                   authority->credentials_path);
        return NULL;
    }
    /* What root wrote here, the coordinator could not read. */
    if (status.st_uid != geteuid()) {
        fail(error, ERROR_INVALID, "%s belongs to another user; run this with sudo -u '#%u'",
             state_folder, (unsigned)status.st_uid);
        return NULL;
    }
    return open_certificates(authority, false, error) ? g_steal_pointer(&authority) : NULL;
}

static void drop_cache(Authority *authority) {
    g_clear_pointer(&authority->cached, credentials_free);
    g_clear_pointer(&authority->cached_file, fclose);
}

void authority_free(Authority *authority) {
    if (!authority)
        return;
    drop_cache(authority);
    g_mutex_clear(&authority->mutex);
    certificates_free(authority->certificates);
    g_free(authority->credentials_path);
    g_free(authority->folder);
    g_free(authority);
}

nng_tls_config *authority_server_tls(Authority *authority, GError **error) {
    const Certificates *own = authority->certificates;
    if (!own) {
        fail(error, ERROR_INVALID, "%s was opened without TLS", authority->folder);
        return NULL;
    }
    return tls_server_config(own->ca, own->server_certificate, own->server_key, error);
}

static bool write_token(const Authority *authority, const Credentials *credentials, Role role,
                        char *token, const char *path, GError **error) {
    if (role == ROLE_VIEWER) {
        g_autofree char *line = g_strconcat(token, "\n", NULL);
        return write_private_file(path, line, error);
    }
    g_autofree char *url = credentials_url(credentials);
    if (!url)
        return fail(error, ERROR_INVALID, "%s has no address yet: start the coordinator first",
                    authority->folder);
    Access access = {.url = url, .token = token};
    if (authority->certificates) {
        access.ca = authority->certificates->ca;
        access.certificate = authority->certificates->member_certificate;
        access.key = authority->certificates->member_key;
    }
    return access_save(&access, path, error);
}

/* NULL if the file is missing or damaged. */
static char *read_token(Role role, const char *path) {
    if (role == ROLE_VIEWER) {
        g_auto(GStrv) lines = read_list_file(path, NULL);
        return lines ? g_strdup(lines[0]) : NULL;
    }
    g_autoptr(Access) access = access_load(path, NULL);
    return access ? g_strdup(access->token) : NULL;
}

static bool write_default(const Authority *authority, Credentials *credentials,
                          const DefaultCredential *wanted, GError **error) {
    g_autofree char *path = g_build_filename(authority->folder, wanted->file, NULL);
    g_autofree char *token = read_token(wanted->role, path);
    Credential known;
    if (!token || !credentials_find_token(credentials, token, &known)) {
        if (credentials_find_name(credentials, wanted->name, &known) &&
            (known.revoked || known.role != wanted->role))
            return true;
        g_free(token);
        token = credentials_issue(credentials, wanted->name, wanted->role, error);
    }
    return token && write_token(authority, credentials, wanted->role, token, path, error);
}

bool authority_write_default_access(Authority *authority, const char *url, GError **error) {
    g_auto(Descriptor) lock = -1;
    g_autoptr(Credentials) credentials = load_for_change(authority, &lock, error);
    if (!credentials)
        return false;
    credentials_set_url(credentials, url);
    for (size_t i = 0; i < G_N_ELEMENTS(defaults); i++)
        if (!write_default(authority, credentials, &defaults[i], error))
            return false;
    return credentials_save(credentials, authority->credentials_path, error);
}

static bool refresh_cache(Authority *authority, GError **error) {
    const char *path = authority->credentials_path;
    const struct stat *then = &authority->cached_status;
    struct stat now;
    if (authority->cached && stat(path, &now) == 0 && now.st_ino == then->st_ino &&
        now.st_size == then->st_size && now.st_ctime == then->st_ctime)
        return true;
    drop_cache(authority);
    /* If the file is replaced between these steps, the next call merely loads it again. */
    authority->cached_file = fopen(path, "re");
    if (!authority->cached_file ||
        fstat(fileno(authority->cached_file), &authority->cached_status) != 0)
        return fail_errno(error, "cannot read %s", path);
    authority->cached = credentials_load(path, error);
    return authority->cached != NULL;
}

bool authority_check(Authority *authority, const char *token, Credential *out) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&authority->mutex);
    g_autoptr(GError) error = NULL;
    bool readable = refresh_cache(authority, &error);
    if (!readable && !authority->warned)
        log_warning("credentials-unreadable", "error", error->message);
    authority->warned = !readable;
    return readable && token && credentials_find_token(authority->cached, token, out);
}

bool authority_issue(Authority *authority, const char *name, Role role, const char *path,
                     GError **error) {
    if (!credential_check_name(name, error))
        return false;
    g_auto(Descriptor) lock = -1;
    g_autoptr(Credentials) credentials = load_for_change(authority, &lock, error);
    if (!credentials)
        return false;
    Credential known;
    if (credentials_find_name(credentials, name, &known) && !known.revoked)
        return fail(error, ERROR_INVALID,
                    "there is a credential '%s' already; revoke it, or choose another name", name);
    g_autofree char *token = credentials_issue(credentials, name, role, error);
    return token && write_token(authority, credentials, role, token, path, error) &&
           credentials_save(credentials, authority->credentials_path, error);
}

bool authority_revoke(Authority *authority, const char *name, GError **error) {
    g_auto(Descriptor) lock = -1;
    g_autoptr(Credentials) credentials = load_for_change(authority, &lock, error);
    if (!credentials)
        return false;
    Credential known;
    if (!credentials_find_name(credentials, name, &known))
        return fail(error, ERROR_INVALID,
                    "there is no credential '%s'; 'covfarm credential list' shows the names", name);
    credentials_revoke(credentials, name);
    return credentials_save(credentials, authority->credentials_path, error);
}

GArray *authority_list(Authority *authority, GError **error) {
    g_autoptr(Credentials) credentials = credentials_load(authority->credentials_path, error);
    return credentials ? credentials_list(credentials) : NULL;
}
