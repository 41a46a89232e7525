#include "coverage/bundle/blocks.h"

#include "shared/base/error.h"
#include "shared/base/writer.h"
#include "shared/profile/names.h"

#include <libdeflate.h>

enum {
    ENTRY_SIZE = sizeof(ContentHash) + (2 * sizeof(uint64_t)),
    PACKING_LIMIT = 1 << 30, /* that of inflate_exactly */
    ZLIB_LEVEL = 1,          /* level 5 makes llc's bundle 8% smaller, in twice the time */
};

struct BlockSet {
    GMutex lock;
    GHashTable *blocks; /* of Block, by hash */
};

static void block_free(void *block) {
    g_bytes_unref(((Block *)block)->packed);
    g_free(block);
}

BlockSet *block_set_new(void) {
    BlockSet *set = g_new(BlockSet, 1);
    g_mutex_init(&set->lock);
    set->blocks = g_hash_table_new_full(content_hash_bucket, content_hash_equal, block_free, NULL);
    return set;
}

void block_set_free(BlockSet *set) {
    if (!set)
        return;
    g_hash_table_unref(set->blocks);
    g_mutex_clear(&set->lock);
    g_free(set);
}

const Block *block_set_find(BlockSet *set, const ContentHash *hash) {
    g_mutex_lock(&set->lock);
    const Block *block = g_hash_table_lookup(set->blocks, hash);
    g_mutex_unlock(&set->lock);
    return block;
}

void block_set_add_packed(BlockSet *set, const Block *block) {
    g_mutex_lock(&set->lock);
    if (!g_hash_table_contains(set->blocks, &block->hash)) {
        g_bytes_ref(block->packed);
        g_hash_table_add(set->blocks, g_memdup2(block, sizeof *block));
    }
    g_mutex_unlock(&set->lock);
}

static GBytes *pack(Bytes content, Packing packing) {
    bool tries = packing != PACKING_NONE && content.size > 1 && content.size <= PACKING_LIMIT;
    struct libdeflate_compressor *packer = tries ? libdeflate_alloc_compressor(ZLIB_LEVEL) : NULL;
    g_autofree uint8_t *packed = packer ? g_malloc(content.size) : NULL;
    size_t size = packer ? libdeflate_zlib_compress(packer, content.data, content.size, packed,
                                                    content.size - 1)
                         : 0;
    libdeflate_free_compressor(packer);
    return size > 0 ? g_bytes_new(packed, size) : g_bytes_new(content.data, content.size);
}

ContentHash block_set_add(BlockSet *set, Bytes content, Packing packing) {
    ContentHash hash = content_hash(content);
    if (!block_set_find(set, &hash)) {
        g_autoptr(GBytes) packed = pack(content, packing);
        block_set_add_packed(set, &(Block){hash, content.size, packed});
    }
    return hash;
}

void block_set_copy(BlockSet *set, BlockSet *from, const ContentHash *hash) {
    const Block *block = block_set_find(from, hash);
    if (block)
        block_set_add_packed(set, block);
}

GBytes *block_unpack(const Block *block) {
    bool is_packed = block->size != g_bytes_get_size(block->packed);
    uint8_t *plain = is_packed ? inflate_exactly(bytes_of(block->packed), block->size) : NULL;
    if (is_packed && !plain)
        return NULL;
    g_autoptr(GBytes) content =
        plain ? g_bytes_new_take(plain, block->size) : g_bytes_ref(block->packed);
    ContentHash actual = content_hash(bytes_of(content));
    return content_hash_equal(&actual, &block->hash) ? g_steal_pointer(&content) : NULL;
}

GBytes *block_set_unpack(BlockSet *set, const ContentHash *hash) {
    const Block *block = block_set_find(set, hash);
    return block ? block_unpack(block) : NULL;
}

/* ---- The file ---- */

bool bundle_has_magic(Bytes file) {
    Reader reader = reader_of(file);
    return bytes_equal(reader_take(&reader, strlen(BUNDLE_MAGIC)), bytes_of_text(BUNDLE_MAGIC));
}

static bool read_table(Reader *reader, Bytes *entries, GError **error) {
    if (!bundle_has_magic(reader->bytes))
        return fail(error, ERROR_INVALID, "it is not a bundle; --bundle FILE writes one");
    reader_take(reader, strlen(BUNDLE_MAGIC));
    uint32_t version = reader_u32(reader);
    if (!reader->failed && version != BUNDLE_VERSION)
        return fail(error, ERROR_INVALID,
                    "it is a bundle of version %u, and covfarm " COVFARM_VERSION
                    " reads version %d",
                    version, BUNDLE_VERSION);
    *entries = reader_take_array(reader, reader_u32(reader), ENTRY_SIZE);
    ContentHash actual = content_hash((Bytes){reader->bytes.data, reader->offset});
    return (entries->size > 0 && bytes_equal(reader_take(reader, sizeof actual),
                                             (Bytes){actual.bytes, sizeof actual})) ||
           fail(error, ERROR_FAILED,
                "its table of blocks is cut short or damaged; fetch it or make it again");
}

BlockSet *block_set_read(GBytes *file, ContentHash *root, GError **error) {
    Reader reader = reader_of(bytes_of(file));
    Bytes table = {0};
    if (!read_table(&reader, &table, error))
        return NULL;
    content_hash_from_bytes((Bytes){table.data, sizeof *root}, root);
    g_autoptr(BlockSet) set = block_set_new();
    for (Reader entries = reader_of(table); reader_left(&entries) > 0;) {
        Block block;
        content_hash_from_bytes(reader_take(&entries, sizeof block.hash), &block.hash);
        block.size = reader_u64(&entries);
        size_t offset = reader.offset;
        Bytes packed = reader_take(&reader, reader_u64(&entries));
        if (reader.failed) {
            fail(error, ERROR_FAILED, "it is cut short (%zu bytes); fetch it or make it again",
                 reader.bytes.size);
            return NULL;
        }
        block.packed = g_bytes_new_from_bytes(file, offset, packed.size);
        block_set_add_packed(set, &block);
        g_bytes_unref(block.packed);
    }
    if (reader_left(&reader) == 0)
        return g_steal_pointer(&set);
    fail(error, ERROR_FAILED,
         "%zu bytes follow its end. To join bundles, name them all to 'covfarm report'",
         reader_left(&reader));
    return NULL;
}

GString *blocks_table(const GArray *entries) {
    GString *table = g_string_new(BUNDLE_MAGIC);
    write_u32(table, BUNDLE_VERSION);
    write_u32(table, entries->len);
    for (guint i = 0; i < entries->len; i++) {
        const BlockEntry *entry = &g_array_index(entries, BlockEntry, i);
        write_bytes(table, (Bytes){entry->hash.bytes, sizeof entry->hash});
        write_u64(table, entry->size);
        write_u64(table, entry->packed_size);
    }
    ContentHash hash = content_hash(bytes_written(table));
    write_bytes(table, (Bytes){hash.bytes, sizeof hash});
    return table;
}

void blocks_write(const GPtrArray *blocks, FILE *out) {
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(BlockEntry));
    for (guint i = 0; i < blocks->len; i++) {
        const Block *block = blocks->pdata[i];
        BlockEntry entry = {block->hash, block->size, g_bytes_get_size(block->packed)};
        g_array_append_val(entries, entry);
    }
    g_autoptr(GString) table = blocks_table(entries);
    fwrite(table->str, 1, table->len, out);
    for (guint i = 0; i < blocks->len; i++) {
        Bytes packed = bytes_of(((const Block *)blocks->pdata[i])->packed);
        if (packed.size > 0)
            fwrite(packed.data, 1, packed.size, out);
    }
}
