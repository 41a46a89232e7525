#include "shared/os/walk.h"

#include "shared/base/order.h"

#include <fts.h>
#include <sys/stat.h>

static GPtrArray *sorted_children(const char *folder, GError **error) {
    g_autoptr(GDir) entries = g_dir_open(folder, 0, error);
    if (!entries)
        return NULL;
    GPtrArray *children = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(entries));)
        g_ptr_array_add(children, g_build_filename(folder, name, NULL));
    g_ptr_array_sort(children, compare_string_pointers);
    return children;
}

bool find_files(const char *folder, bool strict, GPtrArray *paths, GError **error) {
    g_autoptr(GPtrArray) children = sorted_children(folder, error);
    if (!children)
        return false;
    for (guint i = 0; i < children->len; i++) {
        const char *child = children->pdata[i];
        struct stat status;
        if (lstat(child, &status) != 0)
            continue;
        if (S_ISDIR(status.st_mode) && !find_files(child, strict, paths, strict ? error : NULL) &&
            strict)
            return false;
        if (S_ISREG(status.st_mode) ||
            (S_ISLNK(status.st_mode) && g_file_test(child, G_FILE_TEST_IS_REGULAR)))
            g_ptr_array_add(paths, g_steal_pointer(&children->pdata[i]));
    }
    return true;
}

uint64_t room_taken(const char *folder) {
    uint64_t size = 0;
    FTS *walk = fts_open((char *[]){(char *)folder, NULL},
                         FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    for (const FTSENT *each; walk && (each = fts_read(walk));)
        if (each->fts_info == FTS_F || each->fts_info == FTS_D)
            size += (uint64_t)each->fts_statp->st_blocks * S_BLKSIZE;
    if (walk)
        fts_close(walk);
    return size;
}
