#include "coverage/report/scope.h"

#include "shared/os/paths.h"

#include <fnmatch.h>
#include <string.h>

void scope_clear(Scope *scope) {
    g_strfreev(scope->remaps);
    g_strfreev(scope->only);
    g_strfreev(scope->excluded);
}

bool scope_check(const Scope *scope, GError **error) {
    for (char **remap = scope->remaps; remap && *remap; remap++) {
        const char *sign = strchr(*remap, '=');
        if (!sign || sign == *remap || !sign[1])
            return fail(error, ERROR_INVALID, "--remap takes FROM=TO, not '%s'", *remap);
    }
    return true;
}

const char *path_from(const char *folder, const char *path) {
    size_t length = strlen(folder) - g_str_has_suffix(folder, "/");
    return strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length + 1 : path;
}

char *path_moved(const char *path, const char *from, const char *to) {
    return path_is_within(path, from) ? g_build_filename(to, path + strlen(from), NULL) : NULL;
}

char *scope_local_path(const Scope *scope, const char *recorded) {
    g_autofree char *absolute = g_canonicalize_filename(recorded, NULL);
    g_autofree char *best = NULL;
    size_t longest = 0;
    for (char **remap = scope->remaps; remap && *remap; remap++) {
        g_auto(GStrv) sides = g_strsplit(*remap, "=", 2);
        g_autofree char *from = g_canonicalize_filename(sides[0], NULL);
        /* "." is the folder that relative paths start from, even those that leave it. */
        g_autofree char *moved = g_str_equal(sides[0], ".") && !g_path_is_absolute(recorded)
                                     ? g_build_filename(sides[1], recorded, NULL)
                                     : path_moved(absolute, from, sides[1]);
        if (moved && strlen(from) >= longest) {
            longest = strlen(from);
            g_free(best);
            best = g_steal_pointer(&moved);
        }
    }
    return g_canonicalize_filename(best ? best : absolute, NULL);
}

static bool matches_under(const char *path, const char *folder, const char *glob) {
    if (!path_is_within(path, folder))
        return false;
    const char *rest = path + strlen(folder);
    rest -= g_str_has_suffix(folder, "/");
    return fnmatch(glob, rest, FNM_LEADING_DIR) == 0;
}

/* The folders before the first wildcard are a path, and only the rest is a glob. */
static bool matches_glob(const char *path, const char *pattern) {
    const char *wildcard = strpbrk(pattern, "*?[");
    if (!wildcard)
        return false;
    const char *slash = g_strrstr_len(pattern, wildcard - pattern, "/");
    const char *rest = slash ? slash + 1 : pattern;
    g_autofree char *start = g_strndup(pattern, (size_t)(rest - pattern));
    g_autofree char *folder = g_canonicalize_filename(*pattern == '*' ? "/" : start, NULL);
    g_autoptr(GString) glob = g_string_new(*pattern == '*' ? "" : "/");
    g_string_append(glob, rest);
    while (glob->str[glob->len - 1] == '/')
        g_string_truncate(glob, glob->len - 1);
    g_autoptr(GString) without_folders = g_string_new(glob->str);
    g_string_replace(without_folders, "/**/", "/", 0);
    g_autofree char *real_path = path_resolve(path);
    g_autofree char *real_folder = path_resolve(folder);
    const char *globs[] = {glob->str, without_folders->str};
    for (size_t i = 0; i < G_N_ELEMENTS(globs); i++)
        if (matches_under(path, folder, globs[i]) ||
            matches_under(real_path, real_folder, globs[i]))
            return true;
    return false;
}

bool path_matches(const char *path, const char *pattern) {
    return path_lies_in_any(path, (const char *[]){pattern, NULL}) || matches_glob(path, pattern);
}

bool path_matches_any(const char *path, char *const *patterns) {
    for (; patterns && *patterns; patterns++)
        if (path_matches(path, *patterns))
            return true;
    return false;
}

bool scope_covers(const Scope *scope, const char *local_path) {
    return (!scope->only || path_matches_any(local_path, scope->only)) &&
           !path_matches_any(local_path, scope->excluded);
}
