#include "shared/base/plain_text.h"

static void assert_plain(const char *text, const char *expected) {
    g_autofree char *plain = plain_text(bytes_of_text(text));
    g_assert_cmpstr(plain, ==, expected);
}

static void test_sequences(void) {
    assert_plain("\033[1;31merror\033[0m\033[?25l\033[2 q", "error");
    assert_plain("\033]0;a title\aa\033]8;;file:///é\033\\link\033]8;;\033\\", "alink");
    assert_plain("\033(Ba\033cb\033Pq\033\\", "ab");
    assert_plain("\033]not ended\nnext\a", "not ended\nnext");
    assert_plain("a\b\177\302\233z", "az");
    assert_plain("a\302\001\233b\302\033[m\235c\302\302\233\233d", "abcd");
}

static void test_text_stays(void) {
    assert_plain("", "");
    assert_plain("\té [0m \302\240 \377\n", "\té [0m \302\240 \377\n");
    assert_plain("a\r\nb\rc", "a\nb\nc");
}

/* Output is cut at a limit, so it may end anywhere in a sequence. */
static void test_cut_anywhere(void) {
    const char whole[] = "\033[31m\0\033]0;t\033\\\033(B\302\233\r\n";
    for (size_t size = 0; size < sizeof whole; size++) {
        g_autofree uint8_t *cut = g_memdup2(whole, size);
        g_autofree char *plain = plain_text((Bytes){cut, size});
        g_assert_null(strpbrk(plain, "\033\r\233"));
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/plain-text/sequences", test_sequences);
    g_test_add_func("/plain-text/text-stays", test_text_stays);
    g_test_add_func("/plain-text/cut-anywhere", test_cut_anywhere);
    return g_test_run();
}
