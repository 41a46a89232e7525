#include "coverage/diff/untracked.h"

#include <string.h>

static GStrv list_files(const char *top, const char *kind, const char *option) {
    const char *argv[] = {"git", "-C", top, "ls-files", kind, option, NULL};
    g_autofree char *output = NULL;
    if (!g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL,
                      NULL, NULL, &output, NULL, NULL, NULL))
        return g_new0(char *, 1);
    GStrv paths = g_strsplit(g_strchomp(output), "\n", -1);
    for (char **path = paths; *path; path++) {
        if (**path != '"')
            continue;
        g_autofree char *quoted = *path;
        quoted[strlen(quoted) - 1] = '\0';
        *path = g_strcompress(quoted + 1);
    }
    return paths;
}

GStrv git_untracked(const char *top) {
    return list_files(top, "--others", "--exclude-standard");
}

GStrv git_tracked(const char *top) {
    return list_files(top, "--cached", "--recurse-submodules");
}
