/* The limits of --keep-failed, and unpacking a file that no sound coordinator writes. */
#include "client/kept_folders.h"
#include "shared/job/kept_tests.h"
#include "shared/os/files.h"
#include "tests/unit/checks.h"

#include <stdlib.h>

typedef struct {
    const char *path;
    KeptFileKind kind;
    const char *content;
} Entry;

static GBytes *file_of(const Entry *entries) {
    g_autoptr(KeptTest) test = MESSAGE_NEW(kept_test);
    test->name = g_strdup("../a test");
    for (; entries->path; entries++) {
        KeptFile *file = MESSAGE_NEW(kept_file);
        file->path = g_strdup(entries->path);
        file->kind = entries->kind;
        file->content = message_bytes(entries->content, strlen(entries->content));
        MESSAGE_APPEND(test, files, file);
    }
    char *data;
    size_t size;
    FILE *out = open_memstream(&data, &size);
    kept_file_write_header(out);
    kept_file_write_test(out, test);
    fclose(out);
    return g_bytes_new_with_free_func(data, size, free, data);
}

/* Returns how many entries the folder has afterwards. */
static unsigned unpack(Bytes file, GError **error) {
    g_autofree char *parent = g_dir_make_tmp("kept-XXXXXX", NULL);
    KeptFolders written;
    kept_folders_write(file, parent, &written, error);
    unsigned count = 0;
    g_autoptr(GDir) folder = g_dir_open(parent, 0, NULL);
    while (g_dir_read_name(folder))
        count++;
    remove_tree(parent);
    return count;
}

static void test_a_file_without_its_own_place_is_refused(void) {
    const KeptFileKind file = KEPT_FILE_KIND__KEPT_FILE;
    const KeptFileKind folder = KEPT_FILE_KIND__KEPT_FOLDER;
    const KeptFileKind link = KEPT_FILE_KIND__KEPT_LINK;
    const Entry cases[][4] = {
        {{"../x", file, ""}},
        {{"/x", file, ""}},
        {{"", file, ""}},
        {{"a", folder, ""}, {"a/../x", file, ""}},
        {{"a/x", file, ""}},
        {{"a", link, ".."}},
        {{"a", link, "/"}},
        {{"a", folder, ""}, {"b", link, "a"}, {"b/x", file, ""}},
        {{"a", link, "b"}, {"a", file, ""}},
        {{"a", (KeptFileKind)9, ""}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GBytes) bytes = file_of(cases[i]);
        g_autoptr(GError) error = NULL;
        g_assert_cmpuint(unpack(bytes_of(bytes), &error), ==, 0);
        g_assert_nonnull(error);
        assert_matches(error->message, "*has no place of its own*");
    }
}

static void test_a_file_that_is_cut_short_is_refused(void) {
    g_autoptr(GBytes) whole = file_of((Entry[]){{"a", KEPT_FILE_KIND__KEPT_FILE, "text"}, {0}});
    Bytes file = bytes_of(whole);
    g_assert_cmpuint(unpack(file, NULL), ==, 1);
    while (file.size-- > 0)
        g_assert_cmpuint(unpack(file, NULL), ==, 0);
}

static void test_a_full_job_keeps_scripts_and_then_nothing(void) {
    g_autoptr(KeptTest) test = MESSAGE_NEW(kept_test);
    KeptFile *file = MESSAGE_NEW(kept_file);
    file->content = (ProtobufCBinaryData){1000, g_malloc0(1000)};
    MESSAGE_APPEND(test, files, file);
    KeptTotals totals = {KEPT_TESTS_OF_JOB - 2, ((uint64_t)KEPT_MIB_OF_JOB << 20) - 1500};
    g_assert_true(kept_totals_admit(&totals, test));
    g_assert_cmpuint(test->n_files, ==, 1);
    g_assert_true(kept_totals_admit(&totals, test));
    g_assert_cmpuint(test->n_files, ==, 0);
    assert_matches(test->left_out[0], "*the job has reached its limit of 256 MiB");
    g_assert_false(kept_totals_admit(&totals, test));
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/no-place", test_a_file_without_its_own_place_is_refused);
    g_test_add_func("/cut-short", test_a_file_that_is_cut_short_is_refused);
    g_test_add_func("/full-job", test_a_full_job_keeps_scripts_and_then_nothing);
    return g_test_run();
}
