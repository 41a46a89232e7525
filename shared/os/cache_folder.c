/* A file is a result, then a seal: the hash of the result, its version and its key. */
#include "shared/os/cache_folder.h"

#include "shared/base/clock.h"
#include "shared/base/order.h"
#include "shared/base/reader.h"
#include "shared/os/files.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utime.h>
#include <xxhash.h>

static char *path_of(CacheFolder cache, uint64_t key) {
    return g_strdup_printf("%s/%016" PRIx64 "%s", cache.folder, key, cache.suffix);
}

static uint64_t seal_of(CacheFolder cache, uint64_t key, Bytes result) {
    return XXH3_64bits_withSeed(result.data, result.size, key + cache.version);
}

GBytes *cache_folder_find(CacheFolder cache, uint64_t key) {
    g_autofree char *path = path_of(cache, key);
    g_autoptr(GBytes) stored = map_file(path, NULL);
    if (!stored)
        return NULL;
    Reader reader = reader_of(bytes_of(stored));
    Bytes result = reader_take(&reader, reader_left(&reader) - sizeof(uint64_t));
    if (reader_u64(&reader) != seal_of(cache, key, result) || reader.failed)
        return NULL;
    utime(path, NULL);
    return g_bytes_new_from_bytes(stored, 0, result.size);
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

static void remove_oldest(const char *folder, const char *suffix) {
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(Stored));
    g_array_set_clear_func(all, stored_clear);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat status;
        if (!strstr(name, suffix) || stat(path, &status) != 0)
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

void cache_folder_add(CacheFolder cache, uint64_t key, Bytes result) {
    g_autofree char *path = path_of(cache, key);
    g_autoptr(AtomicFile) out =
        g_mkdir_with_parents(cache.folder, 0700) == 0 ? atomic_file_open(path, NULL) : NULL;
    if (!out)
        return;
    uint64_t seal = GUINT64_TO_LE(seal_of(cache, key, result));
    fwrite(result.data, 1, result.size, atomic_file_stream(out));
    fwrite(&seal, sizeof seal, 1, atomic_file_stream(out));
    if (atomic_file_commit(out, false, NULL))
        remove_oldest(cache.folder, cache.suffix);
}
