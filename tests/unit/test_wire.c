/* Messages that would cost far more than their size, or are not what they claim. */
#include "shared/base/compress.h"
#include "shared/base/writer.h"
#include "shared/job/packed.h"
#include "tests/unit/checks.h"

static GString *empty_results(size_t count) {
    GString *message = g_string_new(NULL);
    for (size_t i = 0; i < count; i++)
        write_bytes(message, LITERAL("\x0a\0"));
    return message;
}

static void test_unpacking_has_a_budget(void) {
    g_autoptr(GString) few = empty_results(1000);
    g_autoptr(Results) results = message_unpack(&results__descriptor, few->str, few->len);
    g_assert_cmpuint(results->n_results, ==, 1000);
    g_autoptr(GString) many = empty_results(100000);
    g_assert_null(message_unpack(&results__descriptor, many->str, many->len));
}

static void test_lz4_is_held_to_its_size(void) {
    g_autoptr(GBytes) plain = decompress_bytes(LITERAL("\2\0\0\0\x20hi"), 2, NULL);
    assert_bytes(bytes_of(plain), LITERAL("hi"));
    const struct {
        Bytes packed;
        size_t limit;
        const char *message;
    } cases[] = {
        {LITERAL("\2\0\0\0"), 9, "4 bytes cannot be lz4 data"},
        {LITERAL("\2\0\0\0\x20hi"), 1, "lz4 data claims to hold 2 bytes; the limit is 1"},
        {LITERAL("\0\0\0\1\x20hi"), MAX_UNPACKED_SIZE,
         "lz4 data claims to hold 16777216 bytes; the limit is 1785"},
        {LITERAL("\1\0\0\0\x20hi"), 9, "lz4 data is damaged"},
        {LITERAL("\3\0\0\0\x20hi"), 9, "lz4 data is damaged"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(decompress_bytes(cases[i].packed, cases[i].limit, &error));
        assert_refused(error, cases[i].message);
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/wire/budget", test_unpacking_has_a_budget);
    g_test_add_func("/wire/lz4", test_lz4_is_held_to_its_size);
    return g_test_run();
}
