#include "worker/executor/folders.h"

#include "shared/os/files.h"
#include "shared/os/paths.h"

#include <sys/stat.h>

struct Folders {
    const char *parent;
    GAsyncQueue *emptied;
    int named; /* atomic */
};

Folders *folders_new(const char *parent) {
    Folders *folders = g_new(Folders, 1);
    *folders = (Folders){.parent = parent, .emptied = g_async_queue_new_full(g_free)};
    return folders;
}

void folders_free(Folders *folders) {
    g_async_queue_unref(folders->emptied);
    g_free(folders);
}

char *folders_take(Folders *folders) {
    char *folder = g_async_queue_try_pop(folders->emptied);
    return folder
               ? folder
               : g_strdup_printf("%s/t%d", folders->parent, g_atomic_int_add(&folders->named, 1));
}

static bool leads_to_any(const char *path, const char *const *ends) {
    for (; ends && *ends; ends++)
        if (path_is_within(*ends, path))
            return true;
    return false;
}

/* Returns whether only spared folders are left. */
static bool sweep(const char *path, const char *const *spared) {
    struct stat status;
    if (!leads_to_any(path, spared) || lstat(path, &status) != 0 || !S_ISDIR(status.st_mode) ||
        (status.st_mode & S_IRWXU) != S_IRWXU) {
        remove_tree(path);
        return lstat(path, &status) != 0;
    }
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    bool swept = folder != NULL;
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *child = g_build_filename(path, name, NULL);
        swept &= sweep(child, spared);
    }
    return swept;
}

void folders_give_back(Folders *folders, char *folder, const char *const *spared) {
    if (sweep(folder, spared))
        g_async_queue_push(folders->emptied, folder);
    else
        g_free(folder);
}
