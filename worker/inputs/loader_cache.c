#include "worker/inputs/loader_cache.h"

#include "shared/base/reader.h"

#include <xxhash.h>

/* Before glibc 2.32, a table in an older format comes first. */
#define MAGIC "glibc-ld.so.cache1.1"

enum {
    HEADER_SIZE = 48
};

struct LoaderCache {
    GHashTable *hashes; /* by name */
    bool is_unknown;
    uint64_t whole;
};

static const char *string_at(Reader *table, uint32_t offset) {
    Reader strings = reader_of(table->bytes);
    reader_seek(&strings, offset);
    const char *string = reader_string(&strings);
    if (strings.failed)
        reader_fail(table);
    return string;
}

static bool read_table(LoaderCache *cache, Bytes bytes) {
    Reader table = reader_of(bytes);
    reader_seek(&table, strlen(MAGIC));
    uint32_t count = reader_u32(&table);
    reader_seek(&table, HEADER_SIZE);
    for (uint32_t i = 0; i < count && !table.failed; i++) {
        uint32_t flags = reader_u32(&table);
        const char *name = string_at(&table, reader_u32(&table));
        const char *path = string_at(&table, reader_u32(&table));
        reader_take(&table, sizeof(uint32_t) + sizeof(uint64_t)); /* kernel and processor */
        const uint64_t *earlier = g_hash_table_lookup(cache->hashes, name);
        uint64_t hash = XXH64(path, strlen(path), flags + (earlier ? *earlier : 0));
        g_hash_table_replace(cache->hashes, g_strdup(name), g_memdup2(&hash, sizeof hash));
    }
    return !table.failed;
}

LoaderCache *loader_cache_read(const char *path) {
    LoaderCache *cache = g_new0(LoaderCache, 1);
    cache->hashes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autofree char *content = NULL;
    size_t size;
    if (!g_file_get_contents(path, &content, &size, NULL))
        return cache;
    const char *table = memmem(content, size, MAGIC, strlen(MAGIC));
    cache->is_unknown = !table || !read_table(cache, (Bytes){(const uint8_t *)table,
                                                             size - (size_t)(table - content)});
    cache->whole = XXH64(content, size, 0);
    return cache;
}

void loader_cache_free(LoaderCache *cache) {
    g_hash_table_unref(cache->hashes);
    g_free(cache);
}

bool loader_cache_look_up(const LoaderCache *cache, const char *name, uint64_t *hash) {
    const uint64_t *found =
        cache->is_unknown ? &cache->whole : g_hash_table_lookup(cache->hashes, name);
    *hash = found ? *found : 0;
    return found != NULL;
}
