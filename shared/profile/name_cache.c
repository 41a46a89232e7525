/* For each name, a cached file has its hash as a u64, its size as a ULEB128, and its text. */
#include "shared/profile/name_cache.h"

#include "shared/base/writer.h"
#include "shared/os/cache_folder.h"

#include <xxhash.h>

enum {
    VERSION = 1
};

static void write_name(Bytes name, uint64_t hash, void *out) {
    write_u64(out, hash);
    write_uleb(out, name.size);
    write_bytes(out, name);
}

static GBytes *find_or_add(Bytes packed, GError **error) {
    g_autofree char *folder = g_build_filename(g_get_user_cache_dir(), "covfarm", "names", NULL);
    CacheFolder cache = {folder, ".names", VERSION};
    uint64_t key = XXH3_64bits(packed.data, packed.size);
    GBytes *cached = cache_folder_find(cache, key);
    if (cached)
        return cached;
    g_autoptr(GString) names = g_string_new(NULL);
    if (!distinct_names_each(packed, write_name, names, error))
        return NULL;
    cache_folder_add(cache, key, bytes_written(names));
    return g_string_free_to_bytes(g_steal_pointer(&names));
}

bool cached_names_each(Bytes packed, HashedNameVisitor *visit, void *context, GError **error) {
    if (packed.size < NAME_CACHE_WORTHWHILE)
        return distinct_names_each(packed, visit, context, error);
    g_autoptr(GBytes) names = find_or_add(packed, error);
    if (!names)
        return false;
    for (Reader reader = reader_of(bytes_of(names)); reader_left(&reader) > 0;) {
        uint64_t hash = reader_u64(&reader);
        Bytes name = reader_take(&reader, reader_uleb(&reader));
        if (name.size > 0)
            visit(name, hash, context);
    }
    return true;
}
