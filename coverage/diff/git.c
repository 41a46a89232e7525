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

char *git_diff(const char *revision, GError **error) {
    g_autofree char *top = ask_for_top(error); /* elsewhere, git diff compares two paths */
    if (!top)
        return NULL;
    return ask((const char *[]){"git", "-C", top, "diff", "--no-color", "--no-ext-diff",
                                "--no-textconv", "--no-renames", "--submodule=short",
                                "--src-prefix=a/", "--dst-prefix=b/", "--end-of-options", revision,
                                "--", NULL},
               error);
}
