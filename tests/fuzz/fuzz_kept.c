/* The file of --keep-failed, and one test's record in it, which is put past its compression. */
#include "shared/base/compress.h"
#include "shared/base/writer.h"
#include "shared/job/kept_tests.h"
#include "shared/os/paths.h"
#include "tests/fuzz/support.h"

#define TOP "/top"

/* Each entry has a place of its own that no link leads to, and each link leads downward. */
static void check_places(const KeptTest *test) {
    g_autoptr(GHashTable) made = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < test->n_files; i++) {
        KeptFile *file = test->files[i];
        char *path = g_canonicalize_filename(file->path, TOP);
        g_autofree char *parent = g_path_get_dirname(path);
        const KeptFile *folder = g_hash_table_lookup(made, parent);
        g_assert_true(folder ? folder->kind == KEPT_FILE_KIND__KEPT_FOLDER
                             : g_str_equal(parent, TOP));
        g_assert_true(g_hash_table_insert(made, path, file));
        if (file->kind == KEPT_FILE_KIND__KEPT_LINK) {
            g_autofree char *target = text_of_bytes(BYTES_OF_FIELD(file->content));
            g_autofree char *end = g_canonicalize_filename(target, parent);
            g_assert_true(path_is_within(end, parent));
        }
    }
}

static void read_tests(Reader reader) {
    while (reader_left(&reader) > 0) {
        g_autoptr(GError) error = NULL;
        g_autoptr(KeptTest) test = kept_file_read_test(&reader, &error);
        g_assert_true(!test != !error);
        if (!test)
            return;
        check_places(test);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Bytes input = {data, size};
    Reader reader = reader_of(input);
    if (kept_file_read_header(&reader, NULL))
        read_tests(reader);

    g_autoptr(GBytes) packed = compress_bytes(input);
    g_autoptr(GString) record = g_string_new(NULL);
    write_u32(record, (uint32_t)g_bytes_get_size(packed));
    write_bytes(record, bytes_of(packed));
    read_tests(reader_of(bytes_written(record)));
    return 0;
}
