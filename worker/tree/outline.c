/* The saved file is the folders' objects, each after its size as a ULEB128. They are found by their
 * hashes, so a damaged one is simply not found. */
#include "worker/tree/outline.h"

#include "shared/base/writer.h"
#include "shared/os/files.h"

enum {
    BLOCK_SIZE = 4096
};

/* One object may stand in many places, so a few can describe an enormous tree: hence doubles. */
typedef struct {
    double size;
    double entries;
    unsigned depth; /* 0 until it is measured */
} Extent;

typedef struct {
    GBytes *object;
    GArray *entries;
    Extent extent;
} Folder;

struct Outline {
    GHashTable *folders; /* by id; NULL for one that is on its way */
    Extent extent;
};

static void folder_free(void *data) {
    Folder *folder = data;
    if (!folder)
        return;
    g_array_unref(folder->entries);
    g_bytes_unref(folder->object);
    g_free(folder);
}

static GHashTable *read_saved(const char *path) {
    GHashTable *objects = id_table_new((GDestroyNotify)g_bytes_unref);
    g_autoptr(GBytes) file = map_file(path, NULL);
    Reader reader = reader_of(file ? bytes_of(file) : (Bytes){0});
    while (reader_left(&reader) > 0) {
        Bytes object = reader_take(&reader, reader_uleb(&reader));
        ContentHash id = content_hash(object);
        g_hash_table_insert(objects, id_copy(&id), g_bytes_new(object.data, object.size));
    }
    return objects;
}

/* A failure only costs time later. */
static void save(const Outline *outline, const char *path) {
    g_autoptr(GString) out = g_string_new(NULL);
    GHashTableIter each;
    g_hash_table_iter_init(&each, outline->folders);
    for (Folder *folder; g_hash_table_iter_next(&each, NULL, (void **)&folder);) {
        write_uleb(out, g_bytes_get_size(folder->object));
        write_bytes(out, bytes_of(folder->object));
    }
    g_file_set_contents_full(path, out->str, (gssize)out->len, G_FILE_SET_CONTENTS_NONE, 0600,
                             NULL);
}

/* Appends the subfolders that are new to `below`. */
static bool add_folder(Outline *outline, const ContentHash *id, GBytes *object, GArray *below,
                       GError **error) {
    GArray *entries = folder_parse(bytes_of(object));
    if (!entries)
        return fail_malformed_tree(error);
    Folder *folder = g_new(Folder, 1);
    *folder = (Folder){.object = g_bytes_ref(object), .entries = entries};
    g_hash_table_insert(outline->folders, id_copy(id), folder);
    for (guint i = 0; i < entries->len; i++) {
        const FolderEntry *entry = &g_array_index(entries, FolderEntry, i);
        if (entry->kind == ENTRY_FOLDER && !g_hash_table_contains(outline->folders, &entry->id)) {
            g_hash_table_insert(outline->folders, id_copy(&entry->id), NULL);
            g_array_append_val(below, entry->id);
        }
    }
    return true;
}

/* Returns the ids of the next level. */
static GArray *load_level(Outline *outline, const GArray *level, GHashTable *saved, Supply *supply,
                          GError **error) {
    g_autoptr(GArray) below = id_array_new();
    g_autoptr(GArray) missing = id_array_new();
    for (guint i = 0; i < level->len; i++) {
        const ContentHash *id = &g_array_index(level, ContentHash, i);
        GBytes *object = g_hash_table_lookup(saved, id);
        if (!object)
            g_array_append_val(missing, *id);
        else if (!add_folder(outline, id, object, below, error))
            return NULL;
    }
    g_auto(ObjectStream) stream = {.supply = supply, .ids = missing};
    for (guint i = 0; i < missing->len; i++) {
        g_autoptr(GBytes) object = object_stream_next(&stream, error);
        if (!object ||
            !add_folder(outline, &g_array_index(missing, ContentHash, i), object, below, error))
            return NULL;
    }
    return g_steal_pointer(&below);
}

static Extent measure(const Outline *outline, const ContentHash *id, unsigned depth) {
    Folder *folder = g_hash_table_lookup(outline->folders, id);
    if (!folder || depth > MAX_TREE_DEPTH)
        return (Extent){.depth = MAX_TREE_DEPTH + 1};
    if (folder->extent.depth > 0)
        return folder->extent;
    Extent whole = {.size = BLOCK_SIZE, .entries = folder->entries->len, .depth = 1};
    for (guint i = 0; i < folder->entries->len; i++) {
        const FolderEntry *entry = &g_array_index(folder->entries, FolderEntry, i);
        Extent part =
            entry->kind == ENTRY_FOLDER
                ? measure(outline, &entry->id, depth + 1)
                : (Extent){.size = (double)entry->size + (double)(-entry->size % BLOCK_SIZE)};
        whole.size += part.size;
        whole.entries += part.entries;
        whole.depth = MAX(whole.depth, part.depth + 1);
    }
    folder->extent = whole;
    return whole;
}

Outline *outline_load(const ContentHash *top, const char *saved, Supply *supply, GError **error) {
    g_autoptr(Outline) outline = g_new0(Outline, 1);
    outline->folders = id_table_new(folder_free);
    g_autoptr(GHashTable) known = read_saved(saved);
    uint64_t fetched = supply->fetched;
    g_autoptr(GArray) level = g_array_append_val(id_array_new(), *top);
    for (unsigned depth = 0; level->len > 0 && depth < MAX_TREE_DEPTH; depth++) {
        g_autoptr(GArray) above = level;
        level = load_level(outline, above, known, supply, error);
        if (!level)
            return NULL;
    }
    outline->extent = measure(outline, top, 1);
    if (outline->extent.depth > MAX_TREE_DEPTH || outline->extent.entries > MAX_TREE_ENTRIES) {
        fail(error, ERROR_INVALID, "the shipped tree is over the limit of %d levels or %d entries",
             MAX_TREE_DEPTH, MAX_TREE_ENTRIES);
        return NULL;
    }
    if (supply->fetched > fetched)
        save(outline, saved);
    return g_steal_pointer(&outline);
}

void outline_free(Outline *outline) {
    if (outline)
        g_hash_table_unref(outline->folders);
    g_free(outline);
}

const GArray *outline_entries(const Outline *outline, const ContentHash *folder) {
    return ((const Folder *)g_hash_table_lookup(outline->folders, folder))->entries;
}

uint64_t outline_size(const Outline *outline) {
    return (uint64_t)MIN(outline->extent.size, 0x1p62);
}
