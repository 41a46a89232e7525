/* How a file becomes fingerprints:
 *
 *   image.h, symbols.h, unwind.h, records.h   read the file
 *   labels.h, pieces.h                        cut it into functions and objects
 *   graph.h, scan.h                           hash each piece, and find what it refers to
 *   closure.h                                 hash each piece with all that it reaches
 *   linkage.h, common.h                       find what no counter tells of
 *   table.h, cache.h                          keep the result */
#include "coverage/fingerprint/fingerprints.h"

#include "coverage/fingerprint/cache.h"
#include "coverage/fingerprint/table.h"
#include "shared/base/error.h"
#include "shared/os/files.h"

struct Fingerprints {
    GBytes *bytes;
    Table table;
};

/* Takes the bytes, which may be NULL. Gives NULL unless they are a table. */
static Fingerprints *fingerprints_of_table(GBytes *bytes) {
    g_autoptr(Fingerprints) fingerprints = g_new0(Fingerprints, 1);
    fingerprints->bytes = bytes;
    return bytes && table_read(&fingerprints->table, bytes_of(bytes))
               ? g_steal_pointer(&fingerprints)
               : NULL;
}

Fingerprints *fingerprints_of_file(const char *path, const char *cache_folder, GError **error) {
    int64_t now = g_get_real_time();
    struct stat before;
    if (stat(path, &before) != 0) {
        fail_errno(error, "cannot read %s", path);
        return NULL;
    }
    Fingerprints *cached =
        cache_folder ? fingerprints_of_table(cache_find(cache_folder, &before)) : NULL;
    if (cached)
        return cached;
    g_autoptr(GBytes) file = map_file(path, error);
    if (!file)
        return NULL;
    g_autoptr(GBytes) table = table_of_file(bytes_of(file));
    struct stat after;
    if (stat(path, &after) != 0 || !is_same_file_state(&before, &after)) {
        fail(error, ERROR_FAILED, "%s changed while it was being read", path);
        return NULL;
    }
    if (cache_folder)
        cache_add(cache_folder, &before, now, bytes_of(table));
    return fingerprints_of_table(g_steal_pointer(&table));
}

void fingerprints_free(Fingerprints *fingerprints) {
    if (!fingerprints)
        return;
    g_bytes_unref(fingerprints->bytes);
    g_free(fingerprints);
}

uint64_t fingerprints_common(const Fingerprints *fingerprints) {
    return fingerprints->table.common;
}

Fingerprint fingerprints_find(const Fingerprints *fingerprints, uint64_t name_hash,
                              uint64_t function_hash) {
    return table_find(&fingerprints->table, name_hash, function_hash);
}

const char *fingerprints_lack(const Fingerprints *fingerprints) {
    return fingerprints->table.lack;
}

char *fingerprints_check_file(const char *path) {
    g_autoptr(GBytes) file = map_file(path, NULL);
    return file ? table_lack_of_file(bytes_of(file)) : g_strdup("it cannot be read");
}
