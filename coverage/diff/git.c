#include "coverage/diff/git.h"

#include <string.h>

static char *ask(const char *const *argv, GError **error) {
    g_autofree char *output = NULL;
    g_autofree char *complaint = NULL;
    int status;
    if (!g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &output,
                      &complaint, &status, error))
        return NULL;
    if (g_spawn_check_wait_status(status, NULL))
        return g_steal_pointer(&output);
    fail(error, ERROR_INVALID, "git says: %.*s", (int)strcspn(complaint, "\n"), complaint);
    return NULL;
}

static char *ask_for_top(GError **error) {
    char *top = ask((const char *[]){"git", "rev-parse", "--show-toplevel", NULL}, error);
    return top ? g_strchomp(top) : NULL;
}

char *git_top(void) {
    char *top = ask_for_top(NULL);
    return top ? top : g_get_current_dir();
}

/* One repository's part of a diff. */
typedef struct {
    const char *folder;
    const char *prefix; /* of its paths: empty, or a submodule's path and a slash */
    const char *revision;
    bool ends_at_commit; /* and not at the files as they are now */
} Comparison;

static char *ask_for_diff(const Comparison *comparison, const char *const *options,
                          const GPtrArray *paths, GError **error) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, "git", "-C", comparison->folder, "diff", "--no-color",
                            "--no-ext-diff", "--no-textconv", "--no-renames", "--submodule=short",
                            "--ignore-submodules=untracked", NULL);
    g_strv_builder_addv(words, (const char **)options);
    g_strv_builder_add_many(words, "--end-of-options", comparison->revision, "--", NULL);
    for (guint i = 0; paths && i < paths->len; i++)
        g_strv_builder_add(words, paths->pdata[i]);
    g_auto(GStrv) argv = g_strv_builder_end(words);
    return ask((const char *const *)argv, error);
}

static char *compare(const Comparison *comparison, GError **error);

/* `match` is a line of `git diff --raw`. NULL if the submodule cannot tell. */
static char *compare_submodule(const Comparison *outer, const GMatchInfo *match, const char *path) {
    g_autofree char *old = g_match_info_fetch(match, 1);
    g_autofree char *new = g_match_info_fetch(match, 2);
    g_autofree char *range = g_strconcat(old, "..", new, NULL);
    g_autofree char *folder = g_build_filename(outer->folder, path, NULL);
    g_autofree char *repository = g_build_filename(folder, ".git", NULL);
    g_autofree char *prefix = g_strconcat(outer->prefix, path, "/", NULL);
    Comparison inner = {folder, prefix, outer->ends_at_commit ? range : old, outer->ends_at_commit};
    return g_file_test(repository, G_FILE_TEST_EXISTS) ? compare(&inner, NULL) : NULL;
}

/* git's own --submodule=diff would let the user's settings shape the inner diffs. */
static char *compare(const Comparison *comparison, GError **error) {
    g_autofree char *list =
        ask_for_diff(comparison, (const char *[]){"--raw", "--no-abbrev", NULL}, NULL, error);
    if (!list)
        return NULL;
    g_autoptr(GString) inner = g_string_new(NULL);
    g_autoptr(GPtrArray) shown = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GRegex) submodule = g_regex_new("^:160000 160000 (\\w+) (\\w+) M\t\"?(.+?)\"?$",
                                              G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(submodule, list, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *escaped = g_match_info_fetch(match, 3);
        g_autofree char *path = g_strcompress(escaped);
        g_autofree char *diff = compare_submodule(comparison, match, path);
        if (!diff)
            continue;
        g_string_append(inner, diff);
        g_ptr_array_add(shown, g_strconcat(":(exclude,literal)", path, NULL));
    }
    g_autofree char *old = g_strconcat("--src-prefix=a/", comparison->prefix, NULL);
    g_autofree char *new = g_strconcat("--dst-prefix=b/", comparison->prefix, NULL);
    g_autofree char *own = ask_for_diff(comparison, (const char *[]){old, new, NULL}, shown, error);
    return own ? g_strconcat(own, inner->str, NULL) : NULL;
}

char *git_diff(const char *revision, GError **error) {
    g_autofree char *top = ask_for_top(error); /* elsewhere, git diff compares two paths */
    if (!top)
        return NULL;
    bool is_range = g_regex_match_simple("\\.\\.|\\^(!|-[0-9]*)$", revision, G_REGEX_RAW, 0);
    return compare(&(Comparison){top, "", revision, is_range}, error);
}

char *git_blob(const char *path, const char *blob) {
    g_autofree char *folder = g_path_get_dirname(path);
    return ask((const char *[]){"git", "-C", folder, "cat-file", "blob", blob, NULL}, NULL);
}
