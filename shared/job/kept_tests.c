#include "shared/job/kept_tests.h"

#include "shared/base/compress.h"
#include "shared/base/error.h"
#include "shared/job/packed.h"

#define MAGIC "covfkept"

enum {
    FORMAT_VERSION = 1,
    MOST_RECORD_BYTES = 2 * KEPT_MIB_OF_TEST << 20, /* the contents, the paths and the script */
};

static void drop_files(KeptTest *test) {
    for (size_t i = 0; i < test->n_files; i++)
        message_free(test->files[i]);
    g_free((void *)test->files);
    test->files = NULL;
    test->n_files = 0;
}

bool kept_totals_admit(KeptTotals *totals, KeptTest *test) {
    if (totals->tests >= KEPT_TESTS_OF_JOB)
        return false;
    if (test->n_files > 0 &&
        totals->bytes + kept_test__get_packed_size(test) > (uint64_t)KEPT_MIB_OF_JOB << 20) {
        drop_files(test);
        test->left_out =
            (char **)g_realloc_n((void *)test->left_out, test->n_left_out + 1, sizeof(char *));
        test->left_out[test->n_left_out++] =
            g_strdup_printf("all files: the job has reached its limit of %d MiB", KEPT_MIB_OF_JOB);
    }
    totals->tests++;
    totals->bytes += kept_test__get_packed_size(test);
    return true;
}

static bool has_component(const char *path, const char *component) {
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    return g_strv_contains((const char *const *)parts, component);
}

bool kept_link_is_safe(const char *target) {
    return *target && *target != '/' && strlen(target) <= KEPT_PATH_SIZE &&
           !has_component(target, "..");
}

bool kept_path_is_safe(const char *path) {
    return kept_link_is_safe(path) && !has_component(path, ".") && !has_component(path, "");
}

static void put_u32(FILE *out, uint32_t number) {
    number = GUINT32_TO_LE(number);
    fwrite(&number, sizeof number, 1, out);
}

void kept_file_write_header(FILE *out) {
    fputs(MAGIC, out);
    put_u32(out, FORMAT_VERSION);
}

void kept_file_write_test(FILE *out, const KeptTest *test) {
    ProtobufCBinaryData packed = pack_message(test);
    put_u32(out, (uint32_t)packed.len);
    fwrite(packed.data, 1, packed.len, out);
    g_free(packed.data);
}

bool kept_file_read_header(Reader *reader, GError **error) {
    Bytes magic = reader_take(reader, strlen(MAGIC));
    uint64_t version = reader_number(reader, sizeof(uint32_t));
    if (reader->failed || !bytes_equal(magic, bytes_of_text(MAGIC)))
        return fail(error, ERROR_FAILED, "the job's kept files are damaged");
    return version == FORMAT_VERSION ||
           fail(error, ERROR_FAILED,
                "the job's kept files have format version %" G_GUINT64_FORMAT
                ", and this covfarm reads %d: upgrade covfarm",
                version, FORMAT_VERSION);
}

/* `earlier` leads from each earlier path to its KeptFile. */
static bool may_be_made(const KeptFile *file, GHashTable *earlier) {
    if (!kept_path_is_safe(file->path) || g_hash_table_contains(earlier, file->path) ||
        (unsigned)file->kind > KEPT_FILE_KIND__KEPT_LINK)
        return false;
    if (file->kind == KEPT_FILE_KIND__KEPT_LINK) {
        g_autofree char *target = text_of_bytes(BYTES_OF_FIELD(file->content));
        if (!kept_link_is_safe(target))
            return false;
    }
    g_autofree char *parent = g_path_get_dirname(file->path);
    const KeptFile *folder = g_hash_table_lookup(earlier, parent);
    return folder ? folder->kind == KEPT_FILE_KIND__KEPT_FOLDER : g_str_equal(parent, ".");
}

static bool check_files(const KeptTest *test, GError **error) {
    if (test->n_files > KEPT_ENTRIES_OF_TEST)
        return fail(error, ERROR_FAILED, "test '%s' has more than %d kept files", test->name,
                    KEPT_ENTRIES_OF_TEST);
    g_autoptr(GHashTable) earlier = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < test->n_files; i++) {
        KeptFile *file = test->files[i];
        if (!may_be_made(file, earlier))
            return fail(error, ERROR_FAILED,
                        "the kept file '%s' of test '%s' has no place of its own in the test's "
                        "folder",
                        file->path, test->name);
        g_hash_table_insert(earlier, file->path, file);
    }
    return true;
}

KeptTest *kept_file_read_test(Reader *reader, GError **error) {
    Bytes packed = reader_take(reader, reader_number(reader, sizeof(uint32_t)));
    g_autoptr(GBytes) plain =
        reader->failed ? NULL : decompress_bytes(packed, MOST_RECORD_BYTES, NULL);
    g_autoptr(KeptTest) test =
        plain ? message_unpack(&kept_test__descriptor, bytes_of(plain).data, bytes_of(plain).size)
              : NULL;
    if (!test) {
        fail(error, ERROR_FAILED, "the job's kept files are damaged");
        return NULL;
    }
    return check_files(test, error) ? g_steal_pointer(&test) : NULL;
}
