#include "client/ship/stamp_cache.h"

#include "shared/base/clock.h"
#include "shared/tree/object.h"

#include <unistd.h>

enum {
    KEPT_DAYS = 30,
    KERNEL_TICK_US = 20 * 1000,
    COARSE_TICK_US = 2 * 1000 * 1000, /* of file systems that keep whole seconds */
};

static void forget_unused(const char *folder) {
    gint64 oldest_us = g_get_real_time() - (KEPT_DAYS * G_TIME_SPAN_DAY);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat status;
        if (stat(path, &status) == 0 && timespec_ns(status.st_mtim) / 1000 < oldest_us)
            unlink(path);
    }
}

Stamps *stamp_cache_load(const char *root) {
    g_autofree char *folder = g_build_filename(g_get_user_cache_dir(), "covfarm", "stamps", NULL);
    g_mkdir_with_parents(folder, 0700);
    forget_unused(folder);
    g_autofree char *path = g_build_filename(folder, root_entry_name(root).text, NULL);
    return stamps_load(path, "");
}

bool stamp_cache_may_trust(const struct stat *file) {
    gint64 age_us = g_get_real_time() - (timespec_ns(file->st_ctim) / 1000);
    return age_us > (file->st_ctim.tv_nsec ? KERNEL_TICK_US : COARSE_TICK_US);
}
