#include "worker/doctor/room.h"

#include "shared/base/error.h"
#include "shared/os/files.h"
#include "worker/capture/collector.h"
#include "worker/doctor/findings.h"

#include <sys/statvfs.h>

enum {
    LEAST_SPOOL_SIZE = 1 << 20,
    PROCESSES_OF_A_TEST = 2, /* whose profiles may wait to be folded in */
};

/* Makes a spool as a job would, wherever that turns out to be. Returns its path. */
static char *measure_spool(const char *scratch, const char *parent, struct statvfs *disk,
                           GError **error) {
    g_autoptr(JobSpec) spec = MESSAGE_NEW(job_spec);
    spec->capture = MESSAGE_NEW(capture_spec);
    OpenJob job = OPEN_JOB__INIT;
    job.spec = spec;
    job.scratch = (char *)scratch;
    job.spool_parent = (char *)(parent ? parent : "");
    g_autoptr(Collector) collector = collector_new(&job, error);
    g_autoptr(Spool) spool = collector ? spool_new(collector, error) : NULL;
    if (!spool)
        return NULL;
    g_autofree char *folder = g_path_get_dirname(spool_profile_file(spool));
    if (statvfs(folder, disk) == 0)
        return g_steal_pointer(&folder);
    fail_errno(error, "cannot measure %s", folder);
    return NULL;
}

static char *nearest_existing(const char *path) {
    char *folder = g_strdup(path);
    while (!g_file_test(folder, G_FILE_TEST_EXISTS)) {
        g_autofree char *missing = folder;
        folder = g_path_get_dirname(missing);
    }
    return folder;
}

void room_check(const char *parent, uint64_t spool_size, unsigned slots, GPtrArray *findings) {
    g_autoptr(GError) error = NULL;
    struct statvfs disk;
    g_autofree char *scratch = g_dir_make_tmp("covfarm-XXXXXX", &error);
    g_autofree char *spool = scratch ? measure_spool(scratch, parent, &disk, &error) : NULL;
    if (scratch)
        remove_tree(scratch);
    if (!spool) {
        finding_add(findings, SEVERITY__FATAL, "%s", error->message);
        return;
    }
    uint64_t room = (uint64_t)disk.f_bavail * disk.f_frsize;
    uint64_t need = MAX(spool_size, LEAST_SPOOL_SIZE) * PROCESSES_OF_A_TEST * slots;
    g_autofree char *place = nearest_existing(spool);
    g_autofree char *room_text = g_format_size(room);
    g_autofree char *need_text = g_format_size(need);
    if (room >= need)
        finding_add(findings, SEVERITY__NOTE, "%s has %s free for spools, and -j %u needs about %s",
                    place, room_text, slots, need_text);
    else
        finding_add(findings, SEVERITY__FATAL,
                    "%s has %s free for spools, but -j %u needs about %s; choose another folder "
                    "with --spool",
                    place, room_text, slots, need_text);
}
