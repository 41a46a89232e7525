#include "coverage/report/scope.h"

#include "shared/os/paths.h"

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

bool scope_covers(const Scope *scope, const char *local_path) {
    return (!scope->only || path_lies_in_any(local_path, (const char *const *)scope->only)) &&
           !path_lies_in_any(local_path, (const char *const *)scope->excluded);
}
