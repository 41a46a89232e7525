#include "worker/reuse/builds.h"

#include "coverage/fingerprint/cache.h"
#include "coverage/query/function_query.h"
#include "shared/base/error.h"
#include "shared/profile/names.h"
#include "worker/capture/module_files.h"
#include "worker/reuse/packing.h"

struct PresentBuilds {
    const OpenJob *job;
    Collector *collector;
    GMutex lock;
    GHashTable *by_path; /* of Reading */
};

typedef struct {
    struct stat file; /* as it was before it was read */
    PresentBuild build;
    PresentBuild replaced; /* is given out from the moment that the file is found to differ */
} Reading;

static void reading_free(void *data) {
    Reading *reading = data;
    layout_free(reading->build.layout);
    g_free(reading->build.obstacle);
    g_free(reading->build.lack);
    g_free(reading->replaced.obstacle);
    g_free(reading);
}

PresentBuilds *present_builds_new(const OpenJob *job, Collector *collector) {
    PresentBuilds *builds = g_new(PresentBuilds, 1);
    *builds = (PresentBuilds){
        .job = job,
        .collector = collector,
        .by_path = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, reading_free)};
    g_mutex_init(&builds->lock);
    return builds;
}

void present_builds_free(PresentBuilds *builds) {
    if (!builds)
        return;
    g_hash_table_unref(builds->by_path);
    g_mutex_clear(&builds->lock);
    g_free(builds);
}

static uint64_t raw_version_of(const KnownModule *known) {
    return module_info(known->whole)->raw_version | module_info(known->whole)->flags;
}

/* The file is judged last, so that a rebuild in the meantime is noticed. */
static bool read_build(const PresentBuilds *builds, const char *path, PresentBuild *build,
                       GError **error) {
    g_autofree char *cache =
        g_build_filename(g_get_user_cache_dir(), "covfarm", "fingerprints", NULL);
    g_autoptr(Fingerprints) fingerprints = fingerprints_of_file(path, cache, error);
    build->known = fingerprints ? catalog_of_file(collector_catalog(builds->collector), path,
                                                  build->raw_version, error)
                                : NULL;
    if (!build->known)
        return false;
    build->raw_version = raw_version_of(build->known);
    build->lack = g_strdup(fingerprints_lack(fingerprints));
    build->layout = layout_new(build->known->whole, fingerprints);
    g_autoptr(GBytes) encoding = layout_encode(build->layout);
    g_autoptr(GBytes) block = packing_pack(bytes_of(encoding), NULL, (Bytes){0});
    build->layout_block = content_hash(bytes_of(block));
    return module_files_put(builds->job->scratch, &build->layout_block, bytes_of(block), error);
}

static Reading *read_file(const PresentBuilds *builds, const char *path, uint64_t raw_version) {
    Reading *reading = g_new0(Reading, 1);
    reading->build.raw_version = raw_version;
    g_autoptr(GError) error = NULL;
    if (stat(path, &reading->file) != 0)
        fail_errno(&error, "cannot read it");
    if (error || !read_build(builds, path, &reading->build, &error))
        reading->build.obstacle =
            g_strdup_printf("%s cannot be compared: %s", path, error->message);
    return reading;
}

/* A test or a suite's configuration may put another file in the module's place, even an old one. */
static bool is_still_there(const Reading *reading, const char *path) {
    struct stat file;
    return stat(path, &file) == 0 && is_same_file_state(&file, &reading->file);
}

const PresentBuild *present_build_at(PresentBuilds *builds, const char *path,
                                     uint64_t raw_version) {
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&builds->lock);
    Reading *reading = g_hash_table_lookup(builds->by_path, path);
    if (!reading) {
        reading = read_file(builds, path, raw_version);
        g_hash_table_insert(builds->by_path, g_strdup(path), reading);
    }
    if (!reading->build.obstacle && !reading->replaced.obstacle && !is_still_there(reading, path))
        reading->replaced.obstacle = g_strdup_printf("%s changed during the job", path);
    return reading->replaced.obstacle ? &reading->replaced : &reading->build;
}

static bool is_used_by(const KnownModule *known, const ModuleUse *use) {
    return known->counted && g_str_equal(known->path, use->path) &&
           bytes_equal(BYTES_OF_FIELD(use->id),
                       (Bytes){module_id(known->counted)->bytes, sizeof(ContentHash)});
}

const PresentBuild *present_build_of(PresentBuilds *builds, const ModuleUse *use) {
    g_autoptr(GPtrArray) modules = catalog_list(collector_catalog(builds->collector));
    for (guint i = 0; i < modules->len; i++) {
        if (!is_used_by(modules->pdata[i], use))
            continue;
        const PresentBuild *build =
            present_build_at(builds, use->path, raw_version_of(modules->pdata[i]));
        return build->obstacle || is_used_by(build->known, use) ? build : NULL;
    }
    return NULL;
}

char *present_build_function_name(const PresentBuild *build, uint32_t function) {
    const Bytes *names = module_names(build->known->whole, NULL);
    g_autofree char *symbol = names ? name_text(names[function]) : NULL;
    return symbol ? function_short_name(symbol) : g_strdup("a function");
}
