#include "coverage/diff/untracked.h"

#include <string.h>

GStrv git_untracked(const char *top) {
    const char *argv[] = {"git", "-C", top, "ls-files", "--others", "--exclude-standard", NULL};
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
