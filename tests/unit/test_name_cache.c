#include "shared/base/writer.h"
#include "shared/profile/name_cache.h"
#include "shared/profile/names.h"

enum {
    DISTINCT = 1000
};

static void describe(Bytes name, uint64_t hash, void *out) {
    write_u64(out, hash);
    write_bytes(out, name);
}

static void assert_names_are_right(const GString *packed) {
    g_autoptr(GString) expected = g_string_new(NULL);
    g_autoptr(GString) actual = g_string_new(NULL);
    g_assert_true(distinct_names_each(bytes_written(packed), describe, expected, NULL));
    g_assert_true(cached_names_each(bytes_written(packed), describe, actual, NULL));
    g_assert_true(g_string_equal(actual, expected));
}

static void test_cold_warm_damaged_and_changed(void) {
    g_autoptr(GString) packed = g_string_new(NULL);
    for (unsigned i = 0; packed->len < NAME_CACHE_WORTHWHILE; i++) {
        g_autofree char *name = g_strdup_printf("function_%0100u", i % DISTINCT);
        names_append(packed, bytes_of_text(name));
    }
    assert_names_are_right(packed);
    g_autofree char *folder = g_build_filename(g_get_user_cache_dir(), "covfarm", "names", NULL);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    g_autofree char *file = g_build_filename(folder, g_dir_read_name(listing), NULL);
    assert_names_are_right(packed);

    g_autofree char *content = NULL;
    gsize size;
    g_assert_true(g_file_get_contents(file, &content, &size, NULL));
    content[size / 2] ^= 1;
    g_assert_true(g_file_set_contents(file, content, (gssize)size, NULL));
    assert_names_are_right(packed);

    names_append(packed, bytes_of_text("one_more"));
    assert_names_are_right(packed);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, G_TEST_OPTION_ISOLATE_DIRS, NULL);
    g_test_add_func("/name-cache/cold-warm-damaged-and-changed",
                    test_cold_warm_damaged_and_changed);
    return g_test_run();
}
