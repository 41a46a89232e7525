#include "shared/os/paths.h"

#include <stdlib.h>
#include <string.h>

bool path_is_within(const char *path, const char *folder) {
    size_t length = g_str_equal(folder, "/") ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

bool path_is_within_any(const char *path, const GPtrArray *folders) {
    for (guint i = 0; i < folders->len; i++)
        if (path_is_within(path, folders->pdata[i]))
            return true;
    return false;
}

bool path_ends_with(const char *path, const char *tail) {
    if (!*tail || !g_str_has_suffix(path, tail))
        return false;
    const char *start = path + strlen(path) - strlen(tail);
    return start == path || start[-1] == '/';
}

bool path_lies_in_any(const char *path, const char *const *folders) {
    if (!folders)
        return false;
    g_autofree char *spelled = g_canonicalize_filename(path, NULL);
    g_autofree char *real = path_resolve(path);
    for (; *folders; folders++) {
        g_autofree char *folder = g_canonicalize_filename(*folders, NULL);
        g_autofree char *real_folder = path_resolve(*folders);
        if (path_is_within(spelled, folder) || path_is_within(real, real_folder))
            return true;
    }
    return false;
}

char *path_resolve(const char *path) {
    char *real = realpath(path, NULL);
    if (real)
        return real;
    g_autofree char *parent = g_path_get_dirname(path);
    if (g_str_equal(parent, path))
        return g_steal_pointer(&parent);
    g_autofree char *real_parent = path_resolve(parent);
    g_autofree char *name = g_path_get_basename(path);
    return g_build_filename(real_parent, name, NULL);
}

bool path_is_plain(const char *path) {
    g_autofree char *plain = g_canonicalize_filename(path, "/");
    return g_str_equal(path, plain) && !g_str_has_prefix(path, "//");
}

bool path_is_reserved(const char *path) {
    return g_str_equal(path, "/") || g_str_equal(path, "/dev") || g_str_equal(path, "/dev/shm") ||
           path_is_within(path, "/proc") || path_is_within(path, "/sys");
}
