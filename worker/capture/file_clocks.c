#include "worker/capture/file_clocks.h"

#include "shared/os/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>

/* Some file systems round their times down to this. */
#define COARSEST_STAMP_NS INT64_C(2000000000)

/* NFS has no nameless files. */
static int open_temporary(const char *folder) {
    int descriptor = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    if (descriptor >= 0 || errno != EOPNOTSUPP)
        return descriptor;
    g_autofree char *path = g_build_filename(folder, ".covfarm-XXXXXX", NULL);
    descriptor = g_mkstemp_full(path, O_WRONLY | O_CLOEXEC, 0600);
    if (descriptor >= 0)
        g_unlink(path);
    return descriptor;
}

static bool stamp_new_file(const char *folder, struct statx *file) {
    g_auto(Descriptor) descriptor = open_temporary(folder);
    return descriptor >= 0 && statx(descriptor, "", AT_EMPTY_PATH, STATX_BASIC_STATS, file) == 0;
}

static void add_clock(Settings *settings, const char *path, const struct statx *local) {
    g_autofree char *folder =
        g_file_test(path, G_FILE_TEST_IS_DIR) ? g_strdup(path) : g_path_get_dirname(path);
    struct statx file;
    if (statx(AT_FDCWD, folder, 0, STATX_BASIC_STATS, &file) != 0 ||
        file_device(&file) == file_device(local))
        return;
    size_t place = 0;
    for (; place < FILE_CLOCKS_LIMIT && settings->file_clocks[place].device; place++)
        if (settings->file_clocks[place].device == file_device(&file))
            return;
    if (place == FILE_CLOCKS_LIMIT || !stamp_new_file(folder, &file))
        return;
    /* A clock may only seem to be behind, by rounding. In doubt a program is old, and counts. */
    int64_t ahead = timestamp_ns(file.stx_mtime) - timestamp_ns(local->stx_mtime);
    settings->file_clocks[place].device = file_device(&file);
    settings->file_clocks[place].ahead_ns = ahead >= 0 ? ahead : MIN(ahead + COARSEST_STAMP_NS, 0);
}

bool file_clocks_read(const OpenJob *job, Settings *settings, GError **error) {
    struct statx local;
    g_mkdir_with_parents(job->scratch, 0700);
    if (!stamp_new_file(job->scratch, &local))
        return fail_errno(error, "cannot write in %s", job->scratch);
    settings->began_ns = timestamp_ns(local.stx_mtime) - ((int64_t)job->age_ms * 1000000);
    if (*job->spec->directory)
        add_clock(settings, job->spec->directory, &local);
    const SuiteSpec *suite = job->spec->suite;
    for (size_t i = 0; suite && i < suite->n_paths; i++)
        add_clock(settings, suite->paths[i], &local);
    return true;
}
