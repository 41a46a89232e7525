#include "coordinator/finish/kept_bundle.h"

#include "coordinator/store/block_store.h"
#include "coverage/bundle/blocks.h"
#include "shared/base/reader.h"
#include "shared/base/writer.h"

void kept_bundle_add(Store *store, uint64_t job, const GPtrArray *blocks) {
    g_autoptr(GString) hashes = g_string_new(NULL);
    for (guint i = 0; i < blocks->len; i++) {
        const Block *block = blocks->pdata[i];
        store_add_block(store, job, &block->hash, block->size, bytes_of(block->packed));
        write_bytes(hashes, (Bytes){block->hash.bytes, sizeof block->hash});
    }
    store_set_bundle(store, job, bytes_written(hashes));
}

static GArray *list_entries(Store *store, uint64_t job) {
    g_autoptr(GBytes) hashes = store_bundle(store, job);
    if (!hashes)
        return NULL;
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(BlockEntry));
    Reader reader = reader_of(bytes_of(hashes));
    for (BlockEntry entry;
         content_hash_from_bytes(reader_take(&reader, sizeof entry.hash), &entry.hash);) {
        if (!store_block_sizes(store, &entry.hash, &entry.size, &entry.packed_size))
            return NULL;
        g_array_append_val(entries, entry);
    }
    return g_steal_pointer(&entries);
}

/* The part of the file that is wanted, as it is filled in. */
typedef struct {
    GString *bytes;
    uint64_t start;
    uint64_t end;
} Window;

/* `part` lies at `place` in the file. */
static void copy_overlap(const Window *window, uint64_t place, Bytes part) {
    uint64_t first = MAX(window->start, place);
    uint64_t end = MIN(window->end, place + part.size);
    if (first < end)
        write_bytes(window->bytes, (Bytes){part.data + (first - place), end - first});
}

GBytes *kept_bundle_read(Store *store, uint64_t job, uint64_t offset, size_t limit,
                         uint64_t *size) {
    g_autoptr(GArray) entries = list_entries(store, job);
    if (!entries)
        return NULL;
    g_autoptr(GString) table = blocks_table(entries);
    g_autoptr(GString) bytes = g_string_new(NULL);
    Window window = {bytes, offset, offset + MIN(limit, UINT64_MAX - offset)};
    copy_overlap(&window, 0, bytes_written(table));
    *size = table->len;
    for (guint i = 0; i < entries->len; i++) {
        const BlockEntry *entry = &g_array_index(entries, BlockEntry, i);
        if (*size < window.end && *size + entry->packed_size > window.start) {
            uint64_t plain_size;
            g_autoptr(GBytes) packed = store_block(store, &entry->hash, &plain_size);
            if (!packed)
                return NULL;
            copy_overlap(&window, *size, bytes_of(packed));
        }
        *size += entry->packed_size;
    }
    return g_string_free_to_bytes(g_steal_pointer(&bytes));
}
