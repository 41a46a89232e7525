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

/* The first release kept one record for each content, under its hash alone, which the search for a
 * copy's records finds. It marked an incomplete merge under the hash of both content and path. */
static json_t *load_released_mark(const char *path, const ContentHash *hash) {
    g_autofree char *real = path_resolve(path);
    g_autofree char *both = g_strconcat(content_hash_text(hash).text, real, NULL);
    ContentHash key = content_hash(bytes_of_text(both));
    g_autofree char *folder = profile_records_folder();
    g_autofree char *mark = g_strconcat(folder, "/", content_hash_text(&key).text, ".json", NULL);
    return json_load_file(mark, 0, NULL);
}

static char *entry_path(const char *path, const ContentHash *hash) {
    GStatBuf file = {0};
    g_stat(path, &file);
    g_autofree char *folder = profile_records_folder();
    return g_strdup_printf("%s/%s-%jd.%09ld-%ju.json", folder, content_hash_text(hash).text,
                           (intmax_t)file.st_mtim.tv_sec, file.st_mtim.tv_nsec,
                           (uintmax_t)file.st_ino);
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

void profile_records_add(const char *path, const ContentHash *hash, const json_t *summary) {
    static const char *const keys[] = {SUMMARY_VERSION,      SUMMARY_COMPLETE,    SUMMARY_TESTS,
                                       SUMMARY_SHARD,        SUMMARY_MODULES,     SUMMARY_LEFT_OUT,
                                       SUMMARY_ONLY_SOURCES, SUMMARY_NARROWED_BY, SUMMARY_LABEL,
                                       SUMMARY_COMMIT,       SUMMARY_CLEAN};
    json_t *gravest = json_array_get(json_object_get(summary, SUMMARY_PROBLEMS), 0);
    json_auto_t *entry = json_pack("{s:[{s:O*}]}", SUMMARY_PROBLEMS, SUMMARY_PROBLEM_MESSAGE,
                                   json_object_get(gravest, SUMMARY_PROBLEM_MESSAGE));
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        json_object_set(entry, keys[i], json_object_get(summary, keys[i]));
    g_autofree char *place = entry_path(path, hash);
    write_entry(place, entry);
}

static bool same_at(const json_t *a, const json_t *b, const char *key) {
    return json_equal(json_object_get(a, key), json_object_get(b, key));
}

/* A merge's record names no module, and so contradicts none. */
static bool name_same_modules(const json_t *first, const json_t *second) {
    const json_t *a = json_object_get(first, SUMMARY_MODULES);
    const json_t *b = json_object_get(second, SUMMARY_MODULES);
    bool same = json_array_size(a) == json_array_size(b);
    for (size_t i = 0; same && i < json_array_size(a); i++)
        same = same_at(json_array_get(a, i), json_array_get(b, i), SUMMARY_MODULE_PATH);
    return same || !a || !b;
}

static bool give_same_report(const json_t *a, const json_t *b) {
    return same_at(a, b, SUMMARY_COMPLETE) && name_same_modules(a, b) &&
           (same_at(a, b, SUMMARY_ONLY_SOURCES) ||
            json_array_size(json_object_get(a, SUMMARY_ONLY_SOURCES)) +
                    json_array_size(json_object_get(b, SUMMARY_ONLY_SOURCES)) ==
                0);
}

/* Of two records that give the same figures, only what both say is known to be true. */
static void keep_common(json_t *known, const json_t *other) {
    static const char *const keys[] = {SUMMARY_TESTS, SUMMARY_SHARD,  SUMMARY_NARROWED_BY,
                                       SUMMARY_LABEL, SUMMARY_COMMIT, SUMMARY_CLEAN};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (!same_at(known, other, keys[i]))
            json_object_del(known, keys[i]);
    if (!json_object_get(known, SUMMARY_MODULES))
        json_object_set(known, SUMMARY_MODULES, json_object_get(other, SUMMARY_MODULES));
}

static void add_candidate(json_t *records, json_t *record) {
    for (size_t i = 0; i < json_array_size(records); i++) {
        json_t *known = json_array_get(records, i);
        if (give_same_report(known, record)) {
            keep_common(known, record);
            return;
        }
    }
    json_array_append(records, record);
}

json_t *profile_records_find(const char *path, const ContentHash *hash) {
    g_autofree char *own_path = entry_path(path, hash);
    json_t *own = json_load_file(own_path, 0, NULL);
    if (own || (own = load_released_mark(path, hash)))
        return json_pack("[o]", own);
    json_t *records = json_array();
    HashText prefix = content_hash_text(hash);
    g_autofree char *folder = profile_records_folder();
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *other = g_build_filename(folder, name, NULL);
        json_auto_t *record =
            g_str_has_prefix(name, prefix.text) ? json_load_file(other, 0, NULL) : NULL;
        if (json_is_object(record))
            add_candidate(records, record);
    }
    return records;
}

bool profile_record_is_blank(const json_t *record) {
    return !json_is_false(json_object_get(record, SUMMARY_COMPLETE)) &&
           !json_object_get(record, SUMMARY_MODULES) &&
           json_array_size(json_object_get(record, SUMMARY_ONLY_SOURCES)) == 0;
}

bool profile_records_tell_of_loss(const json_t *records) {
    for (size_t i = 0; i < json_array_size(records); i++)
        if (json_is_false(json_object_get(json_array_get(records, i), SUMMARY_COMPLETE)))
            return true;
    return false;
}

bool hash_of_file(const char *path, ContentHash *hash) {
    g_autoptr(GBytes) content =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? map_file(path, NULL) : NULL;
    if (content)
        *hash = content_hash(bytes_of(content));
    return content != NULL;
}
