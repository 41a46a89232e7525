#include "client/profile_records.h"

#include "shared/job/summary_keys.h"
#include "shared/os/files.h"
#include "shared/os/paths.h"
#include "shared/os/walk.h"

#include <glib/gstdio.h>

enum {
    PROFILES_KEPT = 1000
};

static char *profile_records_folder(void) {
    return g_build_filename(g_get_user_state_dir(), "covfarm", "profiles", NULL);
}

static char *entry_path(const ContentHash *profile) {
    g_autofree char *folder = profile_records_folder();
    return g_strconcat(folder, "/", content_hash_text(profile).text, ".json", NULL);
}

/* What was recorded for these bytes at this very path goes before their record anywhere. */
static char *local_entry_path(const char *path, const ContentHash *hash) {
    g_autofree char *real = path_resolve(path);
    g_autofree char *both = g_strconcat(content_hash_text(hash).text, real, NULL);
    ContentHash key = content_hash(bytes_of_text(both));
    return entry_path(&key);
}

static void forget_the_oldest(const char *folder) {
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    if (!find_files(folder, false, paths, NULL) || paths->len <= PROFILES_KEPT)
        return;
    const char *oldest = NULL;
    time_t its_time = 0;
    for (guint i = 0; i < paths->len; i++) {
        GStatBuf status;
        if (g_stat(paths->pdata[i], &status) == 0 && (!oldest || status.st_mtime < its_time)) {
            oldest = paths->pdata[i];
            its_time = status.st_mtime;
        }
    }
    if (oldest)
        g_unlink(oldest);
}

static void write_entry(const char *path, const json_t *entry) {
    g_autofree char *folder = profile_records_folder();
    g_mkdir_with_parents(folder, 0700);
    g_autoptr(AtomicFile) file = atomic_file_open(path, NULL);
    if (file && json_dumpf(entry, atomic_file_stream(file), JSON_COMPACT) == 0 &&
        atomic_file_commit(file, false, NULL))
        forget_the_oldest(folder);
}

void profile_records_add_job(const char *path, const ContentHash *hash, const json_t *summary) {
    static const char *const keys[] = {SUMMARY_VERSION,     SUMMARY_COMPLETE, SUMMARY_TESTS,
                                       SUMMARY_SHARD,       SUMMARY_MODULES,  SUMMARY_LEFT_OUT,
                                       SUMMARY_ONLY_SOURCES};
    json_t *gravest = json_array_get(json_object_get(summary, SUMMARY_PROBLEMS), 0);
    json_auto_t *entry = json_pack("{s:[{s:O*}]}", SUMMARY_PROBLEMS, SUMMARY_PROBLEM_MESSAGE,
                                   json_object_get(gravest, SUMMARY_PROBLEM_MESSAGE));
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        json_object_set(entry, keys[i], json_object_get(summary, keys[i]));
    g_autofree char *anywhere = entry_path(hash);
    g_autofree char *here = local_entry_path(path, hash);
    write_entry(anywhere, entry);
    g_unlink(here);
}

void profile_records_add_incomplete_merge(const char *path, const ContentHash *hash, bool is_copy) {
    json_auto_t *entry = json_pack("{s:i,s:b,s:[{s:s}]}", SUMMARY_VERSION, 1, SUMMARY_COMPLETE,
                                   false, SUMMARY_PROBLEMS, SUMMARY_PROBLEM_MESSAGE,
                                   "the merge that wrote it named a loss");
    g_autofree char *anywhere = entry_path(hash);
    g_autofree char *here = local_entry_path(path, hash);
    write_entry(here, entry);
    if (!is_copy && !g_file_test(anywhere, G_FILE_TEST_EXISTS))
        write_entry(anywhere, entry);
}

void profile_records_add_whole_merge(const char *path, const ContentHash *hash) {
    g_autofree char *anywhere = entry_path(hash);
    g_autofree char *here = local_entry_path(path, hash);
    json_auto_t *earlier = json_load_file(anywhere, 0, NULL);
    bool is_of_a_job = json_object_get(earlier, SUMMARY_TESTS) != NULL;
    if (!is_of_a_job)
        g_unlink(anywhere);
    g_unlink(here);
}

json_t *profile_records_find(const char *path, const ContentHash *hash) {
    g_autofree char *anywhere = entry_path(hash);
    g_autofree char *here = local_entry_path(path, hash);
    json_t *entry = json_load_file(here, 0, NULL);
    return entry ? entry : json_load_file(anywhere, 0, NULL);
}

bool hash_of_file(const char *path, ContentHash *hash) {
    g_autoptr(GBytes) content =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? map_file(path, NULL) : NULL;
    if (content)
        *hash = content_hash(bytes_of(content));
    return content != NULL;
}
