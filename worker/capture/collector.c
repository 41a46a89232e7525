#include "worker/capture/collector.h"

#include "shared/files.h"
#include "worker/capture/raw_files.h"

struct Collector {
    const OpenJob *job;
    Settings *settings;
    Depot *depot;
    Catalog *catalog;
};

struct Spool {
    Collector *collector;
    Intake intake;
    char *profile_file;
    char *preload;
};

Collector *collector_new(const OpenJob *job, GError **error) {
    g_autoptr(Collector) collector = g_new0(Collector, 1);
    collector->job = job;
    collector->settings = settings_new(job, error);
    collector->depot = collector->settings ? depot_new(job, error) : NULL;
    if (!collector->depot)
        return NULL;
    collector->catalog = catalog_new(job, collector->settings);
    return g_steal_pointer(&collector);
}

void collector_free(Collector *collector) {
    if (!collector)
        return;
    catalog_free(collector->catalog);
    depot_free(collector->depot);
    g_free(collector->settings);
    g_free(collector);
}

void collector_remove_abandoned(const char *scratch) {
    depot_remove_abandoned(scratch);
}

static void start_tally(Spool *spool) {
    Intake *intake = &spool->intake;
    tally_free(intake->tally);
    audit_free(intake->audit);
    intake->tally = tally_new();
    intake->audit = intake->settings->audit ? audit_new(spool->collector->job->scratch) : NULL;
}

Spool *spool_new(Collector *collector, GError **error) {
    char *folder = depot_add_spool(collector->depot, error);
    if (!folder)
        return NULL;
    Spool *spool = g_new0(Spool, 1);
    spool->collector = collector;
    spool->intake = (Intake){
        .settings = collector->settings,
        .depot = collector->depot,
        .catalog = collector->catalog,
        .folder = folder,
        .suspects = g_ptr_array_new_with_free_func(g_free),
        .writers = g_hash_table_new(NULL, NULL),
    };
    start_tally(spool);
    spool->profile_file = g_build_filename(folder, PROFILE_PATTERN, NULL);
    return spool;
}

void spool_free(Spool *spool) {
    if (!spool)
        return;
    Intake *intake = &spool->intake;
    remove_tree(intake->folder);
    tally_free(intake->tally);
    audit_free(intake->audit);
    g_ptr_array_unref(intake->suspects);
    g_hash_table_unref(intake->writers);
    g_free(intake->folder);
    g_free(spool->profile_file);
    g_free(spool->preload);
    g_free(spool);
}

const char *spool_profile_file(const Spool *spool) {
    return spool->profile_file;
}

const char *spool_preload(const Spool *spool) {
    return spool->preload;
}

/* The names of the spool's files, and the room that they take. */
static GPtrArray *list_files(const char *folder, int64_t *size) {
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat status;
        if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode))
            continue;
        *size += status.st_blocks * S_BLKSIZE;
        g_ptr_array_add(names, g_strdup(name));
    }
    return names;
}

static void take_in(Spool *spool, bool over) {
    Intake *intake = &spool->intake;
    int64_t size = 0;
    g_autoptr(GPtrArray) names = list_files(intake->folder, &size);
    depot_gauge(intake->depot, size);
    for (guint i = 0; i < names->len; i++)
        raw_file_take(intake, names->pdata[i], over);
    depot_gauge(intake->depot, -size);
}

void spool_fold(Spool *spool) {
    take_in(spool, false);
}

void spool_discard(Spool *spool) {
    take_in(spool, false);
    start_tally(spool);
}

Harvest *spool_harvest(Spool *spool, GError **error) {
    Intake *intake = &spool->intake;
    take_in(spool, true);
    raw_files_take_late(intake);
    g_autoptr(Harvest) harvest = tally_harvest(intake->tally, error);
    if (!harvest || (intake->audit && !audit_finish(intake->audit, harvest, error)))
        return NULL;
    harvest->spool_peak = depot_gauge(intake->depot, 0);
    return g_steal_pointer(&harvest);
}
