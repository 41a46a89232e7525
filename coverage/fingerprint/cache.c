/* A cached file is a table, then a seal: the hash of the table, its version and its key. */
#include "coverage/fingerprint/cache.h"

#include "coverage/fingerprint/mix.h"
#include "coverage/fingerprint/table.h"
#include "shared/base/clock.h"
#include "shared/base/order.h"
#include "shared/base/reader.h"
#include "shared/os/files.h"

#include <inttypes.h>
#include <unistd.h>
#include <utime.h>

#define SUFFIX ".fingerprints"

static uint64_t key_of(const struct stat *file) {
    uint64_t times =
        mix((uint64_t)timespec_ns(file->st_mtim), (uint64_t)timespec_ns(file->st_ctim));
    return mix3(mix(file->st_dev, file->st_ino), (uint64_t)file->st_size, times);
}

bool is_same_file_state(const struct stat *a, const struct stat *b) {
    return key_of(a) == key_of(b);
}

static char *path_of(const char *folder, const struct stat *file) {
    return g_strdup_printf("%s/%016" PRIx64 SUFFIX, folder, key_of(file));
}

static uint64_t seal_of(Bytes table, const struct stat *file) {
    return mix3(FINGERPRINT_VERSION, key_of(file), hash_bytes(table));
}

GBytes *cache_find(const char *folder, const struct stat *file) {
    g_autofree char *path = path_of(folder, file);
    g_autoptr(GBytes) stored = map_file(path, NULL);
    if (!stored)
        return NULL;
    Reader reader = reader_of(bytes_of(stored));
    Bytes table = reader_take(&reader, reader_left(&reader) - sizeof(uint64_t));
    if (reader_u64(&reader) != seal_of(table, file) || reader.failed)
        return NULL;
    utime(path, NULL);
    return g_bytes_new_from_bytes(stored, 0, table.size);
}

typedef struct {
    char *path;
    int64_t used;
    uint64_t size;
} Stored;

static void stored_clear(void *stored) {
    g_free(((Stored *)stored)->path);
}

static int compare_newest_first(const void *a, const void *b) {
    return ORDER(((const Stored *)b)->used, ((const Stored *)a)->used);
}

static void remove_oldest(const char *folder) {
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(Stored));
    g_array_set_clear_func(all, stored_clear);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat status;
        if (!strstr(name, SUFFIX) || stat(path, &status) != 0)
            continue;
        Stored stored = {g_steal_pointer(&path), timespec_ns(status.st_mtim),
                         (uint64_t)status.st_size};
        g_array_append_val(all, stored);
    }
    g_array_sort(all, compare_newest_first);
    uint64_t size = 0;
    for (guint i = 0; i < all->len; i++) {
        const Stored *stored = &g_array_index(all, Stored, i);
        size += stored->size;
        if (i >= CACHE_MOST_FILES || size > CACHE_MOST_BYTES)
            unlink(stored->path);
    }
}

void cache_add(const char *folder, const struct stat *file, int64_t read_at, Bytes table) {
    int64_t age_ms = (read_at / 1000) - (timespec_ns(file->st_ctim) / 1000000);
    if (age_ms < (file->st_ctim.tv_nsec ? CACHE_LEAST_AGE_MS : CACHE_LEAST_AGE_IN_WHOLE_SECONDS_MS))
        return;
    g_autofree char *path = path_of(folder, file);
    g_autoptr(AtomicFile) out =
        g_mkdir_with_parents(folder, 0700) == 0 ? atomic_file_open(path, NULL) : NULL;
    if (!out)
        return;
    uint64_t seal = GUINT64_TO_LE(seal_of(table, file));
    fwrite(table.data, 1, table.size, atomic_file_stream(out));
    fwrite(&seal, sizeof seal, 1, atomic_file_stream(out));
    if (atomic_file_commit(out, false, NULL))
        remove_oldest(folder);
}
