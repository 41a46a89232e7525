#include "client/ship/filter.h"

#include "client/write_outputs.h"
#include "shared/os/paths.h"

#include <fnmatch.h>
#include <string.h>

/* The last name stays, since it may be a link that is to be left out. */
static char *resolve_glob(const char *glob) {
    g_autofree char *plain = *glob == '~'
                                 ? g_canonicalize_filename(glob + strlen("~/"), g_get_home_dir())
                                 : g_canonicalize_filename(glob, NULL);
    g_autofree char *parent = g_path_get_dirname(plain);
    g_autofree char *real = path_resolve(parent);
    return g_build_filename(real, strrchr(plain, '/'), g_str_has_suffix(glob, "/") ? "/" : NULL,
                            NULL);
}

GStrv filter_globs(const char *const *typed) {
    g_autoptr(GStrvBuilder) globs = g_strv_builder_new();
    for (; typed && *typed; typed++) {
        g_strv_builder_add(globs, *typed);
        if (!g_path_is_absolute(*typed) && !g_str_has_prefix(*typed, "~/") &&
            !g_str_has_prefix(*typed, "../"))
            continue;
        g_autofree char *resolved = resolve_glob(*typed);
        if (!g_str_equal(resolved, *typed))
            g_strv_builder_add(globs, resolved);
    }
    return g_strv_builder_end(globs);
}

/* A glob without a slash is for the name; a relative one with a slash may match at any depth. One
 * that ends in a slash is for folders alone. */
static bool matches(const char *glob, const char *path, const char *name, bool is_folder) {
    size_t length = strlen(glob);
    if (length > 1 && glob[length - 1] == '/') {
        g_autofree char *shorter = g_strndup(glob, length - 1);
        return is_folder && matches(shorter, path, name, is_folder);
    }
    if (!strchr(glob, '/'))
        return fnmatch(glob, name, 0) == 0;
    g_autofree char *anywhere =
        g_strconcat(*glob == '/' ? "" : "*/", g_str_has_prefix(glob, "./") ? glob + 2 : glob, NULL);
    return fnmatch(anywhere, path, 0) == 0;
}

/* From the slash before the root's own name. */
static const char *from_root(const char *root, const char *path) {
    return path + (strrchr(root, '/') - root);
}

bool is_test_input(const char *root, const char *path) {
    path = from_root(root, path);
    return strstr(path, "/Inputs/") || strstr(path, "/testdata/");
}

/* A compiler's tests have object files among their sources. */
static bool is_built_object(const char *root, const char *path) {
    if (!g_str_has_suffix(path, ".o") && !g_str_has_suffix(path, ".obj"))
        return false;
    const char *below = from_root(root, path);
    return strstr(below, "/CMakeFiles/") ||
           !(is_test_input(root, path) || strstr(below, "/test/") || strstr(below, "/tests/") ||
             strstr(below, "/testsuite/"));
}

bool filter_omits(const Filter *filter, const char *root, const char *path, bool is_folder) {
    const char *name = strrchr(path, '/') + 1;
    for (const char *const *glob = filter->globs; glob && *glob; glob++)
        if (matches(*glob, path, name, is_folder))
            return true;
    for (guint i = 0; i < filter->paths->len; i++)
        if (is_written_for_output(filter->paths->pdata[i], path))
            return true;
    return (filter->omits_git && g_str_equal(name, ".git")) ||
           (filter->omits_objects && !is_folder && is_built_object(root, path));
}
