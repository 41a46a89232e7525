#include "client/checkout.h"

/* NULL if git fails, or is not installed. */
static char *ask_git(const char *folder, const char *command, const char *first,
                     const char *second) {
    const char *argv[] = {"git", "--no-optional-locks", "-C", folder, command, first, second, NULL};
    g_autofree char *output = NULL;
    int status;
    bool answered =
        g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL,
                     NULL, NULL, &output, NULL, &status, NULL) &&
        g_spawn_check_wait_status(status, NULL);
    return answered ? g_strchomp(g_steal_pointer(&output)) : NULL;
}

/* The nearest folder that has a .git, so that a job outside any checkout starts no process. */
static char *find_checkout(const char *path) {
    g_autofree char *git = g_build_filename(path, ".git", NULL);
    if (g_file_test(git, G_FILE_TEST_EXISTS))
        return g_strdup(path);
    g_autofree char *parent = g_path_get_dirname(path);
    return g_str_equal(parent, path) ? NULL : find_checkout(parent);
}

void checkout_describe(JobSpec *spec, bool with_cleanliness) {
    g_autofree char *top = find_checkout(spec->directory);
    for (size_t i = 0; !top && i < spec->suite->n_paths; i++)
        top = find_checkout(spec->suite->paths[i]);
    char *commit = top ? ask_git(top, "rev-parse", "--verify", "HEAD") : NULL;
    if (!commit)
        return;
    spec->commit = commit;
    g_autofree char *edits =
        with_cleanliness ? ask_git(top, "status", "--porcelain", "--untracked-files=no") : NULL;
    if (edits)
        spec->cleanliness = *edits ? CLEANLINESS__EDITED : CLEANLINESS__CLEAN;
}
