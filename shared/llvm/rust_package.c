#include "shared/llvm/rust_package.h"

#include <glib.h>

/* rustc leaves a make rule beside each program. Its first source is the crate's root file, as seen
 * from the workspace's folder. */
static char *read_crate_root(const char *program) {
    g_autofree char *rule_file = g_strconcat(program, ".d", NULL);
    g_autofree char *rule = NULL;
    g_autoptr(GRegex) format = g_regex_new("\\.d: ((?:\\\\ |\\S)++)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_file_get_contents(rule_file, &rule, NULL, NULL) ||
        !g_regex_match(format, rule, 0, &match))
        return NULL;
    g_autofree char *escaped = g_match_info_fetch(match, 1);
    GString *path = g_string_new(escaped);
    g_string_replace(path, "\\ ", " ", 0);
    return g_string_free(path, FALSE);
}

/* The nearest folder above an absolute path from which `file` exists, or NULL. */
static char *folder_above(const char *path, const char *file) {
    g_autofree char *folder = g_strdup(path);
    while (!g_str_equal(folder, "/")) {
        g_autofree char *child = g_steal_pointer(&folder);
        folder = g_path_get_dirname(child);
        g_autofree char *candidate = g_canonicalize_filename(file, folder);
        if (g_file_test(candidate, G_FILE_TEST_IS_REGULAR))
            return g_steal_pointer(&folder);
    }
    return NULL;
}

char *rust_package_of(const char *program) {
    g_autofree char *crate_root = read_crate_root(program);
    if (!crate_root)
        return NULL;
    g_autofree char *absolute = g_canonicalize_filename(program, NULL);
    g_autofree char *workspace = folder_above(absolute, crate_root);
    g_autofree char *source = g_canonicalize_filename(crate_root, workspace);
    return g_file_test(source, G_FILE_TEST_EXISTS) ? folder_above(source, "Cargo.toml") : NULL;
}
