#include "client/ship/snapshot.h"

#include "client/ship/meter.h"
#include "client/ship/stamp_cache.h"
#include "shared/base/clock.h"
#include "shared/os/descriptor.h"
#include "shared/tree/chunks.h"
#include "shared/tree/folder.h"

#include <errno.h>
#include <fcntl.h>

/* Where an object is to be had. */
typedef struct {
    Chunk chunk; /* has the id; for a chunk, also its place in the file */
    bool is_chunk;
    const char *path; /* of the file */
    GBytes *object;   /* of a folder, or of a file once its chunks are known */
} Source;

struct Snapshot {
    Inventory inventory;
    GHashTable *sources; /* a set, by id */
    GStringChunk *texts;
};

typedef struct {
    Snapshot *snapshot;
    const Filter *filter;
    const char *root;
    Stamps *stamps;
    GString *path;
    uint64_t entries;
    Meter *meter;
} Scan;

static void source_free(void *source) {
    g_bytes_unref(((Source *)source)->object);
    g_free(source);
}

static void add_source(Snapshot *snapshot, Source source) {
    if (g_hash_table_contains(snapshot->sources, &source.chunk.id))
        g_bytes_unref(source.object);
    else
        g_hash_table_add(snapshot->sources, g_memdup2(&source, sizeof source));
}

static bool fail_changed(const char *path, GError **error) {
    return fail(error, ERROR_INVALID,
                "%s changed while it was being shipped: wait for the build to end, or leave it out "
                "with --ship-exclude",
                path);
}

static bool fail_unreadable(const char *path, GError **error) {
    return fail(error, ERROR_INVALID, "cannot ship %s: %s. --ship-exclude would leave it out", path,
                g_strerror(errno));
}

/* Also notes where each chunk is, and gives the file's id. */
static bool read_file(Snapshot *snapshot, const char *path, Source *file, uint64_t *size,
                      GError **error) {
    g_auto(Descriptor) descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    g_autoptr(GArray) chunks = descriptor >= 0 ? chunks_of_file(descriptor) : NULL;
    if (!chunks)
        return fail_unreadable(path, error);
    *file = (Source){.path = path};
    file->chunk.id = chunks_file_id(chunks, &file->object);
    *size = 0;
    for (guint i = 0; i < chunks->len; i++) {
        Source part = {.chunk = g_array_index(chunks, Chunk, i), .is_chunk = true, .path = path};
        add_source(snapshot, part);
        *size += part.chunk.size;
    }
    if (chunks->len == 1)
        *file = (Source){.chunk = g_array_index(chunks, Chunk, 0), .is_chunk = true, .path = path};
    return true;
}

/* ---- Scanning ---- */

static void take_stock(Scan *scan, const char *path, const struct stat *status) {
    Inventory *inventory = &scan->snapshot->inventory;
    inventory->files++;
    inventory->size += (uint64_t)status->st_size;
    const char *name = strrchr(path, '/');
    bool is_library = g_str_has_suffix(name, ".so") || strstr(name, ".so.");
    if ((is_library || status->st_mode & S_IXUSR) && !is_test_input(scan->root, path))
        g_ptr_array_add(is_library ? inventory->libraries : inventory->executables, (char *)path);
}

static bool scan_file(Scan *scan, const struct stat *status, FolderEntry *entry, GError **error) {
    Source file = {.path = g_string_chunk_insert(scan->snapshot->texts, scan->path->str)};
    entry->kind = ENTRY_FILE;
    entry->size = (uint64_t)status->st_size;
    entry->modified_ns = timespec_ns(status->st_mtim);
    if (!stamps_find(scan->stamps, entry->name, status, &file.chunk.id)) {
        bool settled = stamp_cache_may_trust(status);
        if (!read_file(scan->snapshot, file.path, &file, &entry->size, error))
            return false;
        if (settled && entry->size == (uint64_t)status->st_size)
            stamps_add(scan->stamps, entry->name, status, &file.chunk.id);
        meter_advance(scan->meter, entry->size);
    }
    entry->id = file.chunk.id;
    take_stock(scan, file.path, status);
    add_source(scan->snapshot, file);
    return true;
}

static bool scan_link(Scan *scan, FolderEntry *entry, GError **error) {
    g_autofree char *target = g_file_read_link(scan->path->str, error);
    entry->kind = ENTRY_LINK;
    entry->target = target ? g_string_chunk_insert(scan->snapshot->texts, target) : NULL;
    return target != NULL;
}

static ContentHash add_folder(Snapshot *snapshot, GArray *entries) {
    g_array_sort(entries, folder_entry_compare);
    Source folder = {.object = folder_encode((const FolderEntry *)entries->data, entries->len)};
    folder.chunk.id = content_hash(bytes_of(folder.object));
    add_source(snapshot, folder);
    return folder.chunk.id;
}

static bool scan_folder(Scan *scan, unsigned depth, FolderEntry *entry, GError **error);

/* Of what is at the scan's path. */
static bool add_entry(Scan *scan, const char *name, const struct stat *status, unsigned depth,
                      GArray *entries, GError **error) {
    if (!S_ISREG(status->st_mode) && !S_ISDIR(status->st_mode) && !S_ISLNK(status->st_mode)) {
        meter_erase(scan->meter);
        g_printerr("covfarm: leaving out %s: it is a socket, a pipe or a device\n",
                   scan->path->str);
        return true;
    }
    if (++scan->entries > MAX_TREE_ENTRIES || depth >= MAX_TREE_DEPTH)
        return fail(error, ERROR_INVALID,
                    "cannot ship %s: it is over the limit of %d levels or %d entries", scan->root,
                    MAX_TREE_DEPTH, MAX_TREE_ENTRIES);
    FolderEntry entry = {.name = g_string_chunk_insert(scan->snapshot->texts, name),
                         .mode = status->st_mode & ACCESSPERMS};
    bool scanned;
    if (S_ISDIR(status->st_mode))
        scanned = scan_folder(scan, depth + 1, &entry, error);
    else if (S_ISLNK(status->st_mode))
        scanned = scan_link(scan, &entry, error);
    else
        scanned = scan_file(scan, status, &entry, error);
    g_array_append_val(entries, entry);
    return scanned;
}

static bool scan_folder(Scan *scan, unsigned depth, FolderEntry *entry, GError **error) {
    GString *path = scan->path;
    g_autoptr(DIR) folder = opendir(path->str);
    int descriptor = folder ? dirfd(folder) : -1;
    if (descriptor < 0)
        return fail_unreadable(path->str, error);
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(FolderEntry));
    size_t length = path->len;
    for (const struct dirent *found; (found = readdir(folder)); g_string_truncate(path, length)) {
        const char *name = found->d_name;
        if (g_str_equal(name, ".") || g_str_equal(name, ".."))
            continue;
        g_string_append(g_string_append_c(path, '/'), name);
        struct stat status = {0};
        int cause = fstatat(descriptor, name, &status, AT_SYMLINK_NOFOLLOW) == 0 ? 0 : errno;
        if (cause == ENOENT ||
            filter_omits(scan->filter, scan->root, path->str, S_ISDIR(status.st_mode)))
            continue;
        errno = cause;
        if (cause != 0)
            return fail_unreadable(path->str, error);
        if (!add_entry(scan, name, &status, depth, entries, error))
            return false;
    }
    entry->kind = ENTRY_FOLDER;
    entry->id = add_folder(scan->snapshot, entries);
    return true;
}

static bool scan_root(Scan *scan, const char *root, GArray *entries, GError **error) {
    struct stat status;
    if (lstat(root, &status) != 0)
        return fail_unreadable(root, error);
    g_autoptr(Stamps) stamps = stamp_cache_load(root);
    g_autoptr(GString) path = g_string_new(root);
    scan->root = root;
    scan->stamps = stamps;
    scan->path = path;
    bool scanned = add_entry(scan, root_entry_name(root).text, &status, 1, entries, error);
    stamps_save(stamps);
    return scanned;
}

Snapshot *snapshot_take(const Shipment *shipment, const Filter *filter, GError **error) {
    g_autoptr(Snapshot) snapshot = g_new(Snapshot, 1);
    *snapshot = (Snapshot){
        .inventory = {.executables = g_ptr_array_new(), .libraries = g_ptr_array_new()},
        .sources =
            g_hash_table_new_full(content_hash_bucket, content_hash_equal, source_free, NULL),
        .texts = g_string_chunk_new(1 << 16),
    };
    g_auto(Meter) meter = meter_start("reading what has changed", 0);
    Scan scan = {.snapshot = snapshot, .filter = filter, .meter = &meter};
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(FolderEntry));
    for (size_t i = 0; i < shipment->n_roots; i++)
        if (!scan_root(&scan, shipment->roots[i], entries, error))
            return NULL;
    snapshot->inventory.top = add_folder(snapshot, entries);
    return g_steal_pointer(&snapshot);
}

void snapshot_free(Snapshot *snapshot) {
    if (!snapshot)
        return;
    g_ptr_array_unref(snapshot->inventory.executables);
    g_ptr_array_unref(snapshot->inventory.libraries);
    g_hash_table_unref(snapshot->sources);
    g_string_chunk_free(snapshot->texts);
    g_free(snapshot);
}

const Inventory *snapshot_inventory(const Snapshot *snapshot) {
    return &snapshot->inventory;
}

/* ---- Objects ---- */

bool snapshot_parts(Snapshot *snapshot, const ContentHash *id, GArray *parts, GError **error) {
    Source *source = g_hash_table_lookup(snapshot->sources, id);
    if (!source->object && !source->is_chunk) {
        Source file = {0};
        uint64_t size;
        if (!read_file(snapshot, source->path, &file, &size, error))
            return false;
        if (!content_hash_equal(&file.chunk.id, id)) {
            g_bytes_unref(file.object);
            return fail_changed(source->path, error);
        }
        *source = file;
    }
    Object object;
    if (source->object && object_parse(bytes_of(source->object), &object))
        g_array_append_vals(parts, object.parts, (guint)object.part_count);
    return true;
}

size_t snapshot_object_size(const Snapshot *snapshot, const ContentHash *id) {
    const Source *source = g_hash_table_lookup(snapshot->sources, id);
    return source->object ? g_bytes_get_size(source->object) : source->chunk.size;
}

GBytes *snapshot_object(const Snapshot *snapshot, const ContentHash *id, GError **error) {
    const Source *source = g_hash_table_lookup(snapshot->sources, id);
    if (source->object)
        return g_bytes_ref(source->object);
    g_auto(Descriptor) file = open(source->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    GBytes *chunk = chunk_read(file, &source->chunk);
    if (!chunk)
        fail_changed(source->path, error);
    return chunk;
}
