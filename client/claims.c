#include "client/claims.h"

#include "shared/os/paths.h"

#include <glib/gstdio.h>
#include <unistd.h>

/* From a resolved path to its role as an input, or to NULL for an output. An output is renamed into
 * place, so a hard link to it is safe, and paths are enough. */
static GHashTable *claims;

static bool claim(const char *path, const char *role, GError **error) {
    if (!claims)
        claims = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *real = path_resolve(path);
    const char *earlier;
    if (!g_hash_table_lookup_extended(claims, real, NULL, (void **)&earlier))
        return g_hash_table_insert(claims, g_steal_pointer(&real), (char *)role);
    if (!role && !earlier)
        return fail(error, ERROR_INVALID, "%s is named for two outputs", path);
    return (role && earlier) || fail(error, ERROR_INVALID, "%s is %s, and cannot be an output",
                                     path, role ? role : earlier);
}

bool claim_input(const char *path, const char *role, GError **error) {
    return !path || !g_file_test(path, G_FILE_TEST_IS_REGULAR) || claim(path, role, error);
}

bool claim_output(const char *path, GError **error) {
    if (!path)
        return true;
    if (!*path)
        return fail(error, ERROR_INVALID, "an output's name is empty");
    GStatBuf status;
    bool stream =
        g_stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
    return stream || claim(path, NULL, error);
}

bool is_same_file(const char *a, const char *b) {
    g_autofree char *first = a ? path_resolve(a) : NULL;
    g_autofree char *second = b ? path_resolve(b) : NULL;
    return first && g_strcmp0(first, second) == 0;
}

bool check_writable_folder(const char *folder, GError **error) {
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return fail_errno(error, "cannot make %s", folder);
    return g_access(folder, W_OK | X_OK) == 0 || fail_errno(error, "cannot write %s", folder);
}
