/* An object of a shipped tree, and the files in which caches keep what they know of one. */
#include "shared/base/writer.h"
#include "shared/tree/stamps.h"
#include "tests/fuzz/support.h"
#include "worker/tree/outline.h"

static void check_names(const GArray *entries) {
    for (guint i = 0; i < entries->len; i++) {
        const FolderEntry *entry = &g_array_index(entries, FolderEntry, i);
        g_autofree char *path = g_canonicalize_filename(entry->name, "/top");
        g_autofree char *parent = g_path_get_dirname(path);
        g_assert_cmpstr(parent, ==, "/top");
        g_assert_cmpstr(path + strlen("/top/"), ==, entry->name);
        g_assert_true(folder_find(entries, entry->name) == entry);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Bytes input = {data, size};
    g_autoptr(GArray) entries = folder_parse(input);
    if (entries)
        check_names(entries);

    g_autoptr(GString) saved = g_string_new(NULL);
    write_uleb(saved, size);
    write_bytes(saved, input);
    write_bytes(saved, input); /* as whatever follows a whole record */
    const char *file = fuzz_file(bytes_written(saved));
    ContentHash top = content_hash(input);
    Supply nothing = {.cancelled = &(int){true}};
    g_autoptr(Outline) outline = outline_load(&top, file, &nothing, NULL);
    g_assert_true(entries || !outline);
    stamps_free(stamps_load(file, ""));
    return 0;
}
