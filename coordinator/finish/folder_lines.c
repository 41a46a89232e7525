#include "coordinator/finish/folder_lines.h"

#include "shared/base/compress.h"
#include "shared/base/writer.h"

enum {
    FORMAT = 1,
    MAX_PLAIN_SIZE = 256 << 20,
};

static int compare_paths(const void *a, const void *b, void *context G_GNUC_UNUSED) {
    return strcmp(a, b);
}

static void add_to_folder(GTree *folders, const char *path, size_t length, Share lines) {
    g_autofree char *folder = g_strndup(path, length);
    Share *sum = g_tree_lookup(folders, folder);
    if (!sum) {
        sum = g_new0(Share, 1);
        g_tree_insert(folders, g_steal_pointer(&folder), sum);
    }
    sum->covered += lines.covered;
    sum->count += lines.count;
}

static gboolean write_folder(void *path, void *data, void *out) {
    const Share *lines = data;
    write_string(out, path);
    write_uleb(out, lines->covered);
    write_uleb(out, lines->count);
    return FALSE;
}

GBytes *folder_lines_encode(const Bundle *bundle) {
    g_autoptr(GTree) folders = g_tree_new_full(compare_paths, NULL, g_free, g_free);
    for (guint i = 0; i < bundle->files->len; i++) {
        const BundleFile *file = &g_array_index(bundle->files, BundleFile, i);
        Share lines = file->totals.of[MEASURE_LINES];
        if (lines.count == 0)
            continue;
        add_to_folder(folders, file->path, 0, lines);
        for (const char *slash = strchr(file->path, '/'); slash; slash = strchr(slash + 1, '/'))
            add_to_folder(folders, file->path, (size_t)(slash + 1 - file->path), lines);
    }
    g_autoptr(GString) out = g_string_new(NULL);
    write_uleb(out, FORMAT);
    g_tree_foreach(folders, write_folder, out);
    return compress_bytes(bytes_written(out));
}

static bool read_folders(Bytes plain, FolderVisitor *visit, void *context) {
    Reader reader = reader_of(plain);
    if (reader_uleb(&reader) != FORMAT)
        return false;
    while (reader_left(&reader) > 0) {
        FolderLines folder = {.path = reader_string(&reader)};
        folder.lines.covered = reader_uleb(&reader);
        folder.lines.count = reader_uleb(&reader);
        if (visit)
            visit(&folder, context);
    }
    return !reader.failed;
}

bool folder_lines_each(Bytes encoded, FolderVisitor *visit, void *context) {
    g_autoptr(GBytes) plain = decompress_bytes(encoded, MAX_PLAIN_SIZE, NULL);
    return plain && read_folders(bytes_of(plain), NULL, NULL) &&
           read_folders(bytes_of(plain), visit, context);
}

static void take_if_wanted(const FolderLines *folder, void *context) {
    FolderLines *wanted = context;
    if (g_str_equal(folder->path, wanted->path))
        wanted->lines = folder->lines;
}

bool folder_lines_find(Bytes encoded, const char *path, Share *lines) {
    FolderLines wanted = {.path = path};
    bool is_readable = folder_lines_each(encoded, take_if_wanted, &wanted);
    *lines = wanted.lines;
    return is_readable;
}
