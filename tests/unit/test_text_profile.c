/* The judge of --audit must see every difference that matters, and no other. */
#include "shared/llvm/text_profile.h"

static const char reference[] =
    "# IR level Instrumentation Flag\n:ir\n"
    "a.c;g\n# Func Hash:\n7\n# Num Counters:\n1\n# Counter Values:\n4\n\n"
    "main\n# Func Hash:\n9\n# Num Counters:\n2\n# Counter Values:\n5\n6\n"
    "# Num Bitmap Bytes:\n$1\n# Bitmap Byte Values:\n0x3\n"
    "# Num Value Kinds:\n1\n# ValueKind = IPVK_IndirectCallTarget:\n0\n"
    "# NumValueSites:\n2\n"
    "3\na.c;g:4\n** External Symbol **:2\n** External Symbol **:1\n"
    "0\n\n";

static bool same_after(const char *before, const char *after, bool subset, GError **error) {
    g_autoptr(GString) ours = g_string_new(reference);
    g_assert_cmpuint(g_string_replace(ours, before, after, 1), ==, 1);
    return text_profiles_same((Bytes){(const uint8_t *)ours->str, ours->len},
                              (Bytes){(const uint8_t *)reference, strlen(reference)}, subset,
                              error);
}

static void test_differences_are_named(void) {
    static const char *const changes[][3] = {
        {":ir\n", "", "kinds differ"},
        {"\n5\n6\n", "\n6\n5\n", "main (hash 9)"},
        {"Hash:\n9", "Hash:\n8", "main (hash 8)"},
        {"0x3", "0x7", "main"},
        {"a.c;g:4", "a.c;g:5", "main"},
        {"a.c;g:4", "main:4", "main"},
        {"**:2", "**:3", "main"},
        {"2\n3\na.c;g:4\n** External Symbol **:2\n** External Symbol **:1\n0\n",
         "2\n0\n2\na.c;g:4\n** External Symbol **:3\n", "main"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
        for (int subset = 0; subset < 2; subset++) {
            g_autoptr(GError) error = NULL;
            g_assert_false(same_after(changes[i][0], changes[i][1], subset, &error));
            g_assert_nonnull(strstr(error->message, changes[i][2]));
        }
    }
}

static void test_order_and_repeats_within_a_site_are_overlooked(void) {
    g_assert_true(same_after("3\na.c;g:4\n** External Symbol **:2\n** External Symbol **:1\n",
                             "2\n** External Symbol **:3\na.c;g:4\n", false, NULL));
}

static void test_missing_function_passes_only_in_a_subset(void) {
    const char *function = strstr(reference, "main\n");
    g_assert_false(same_after(function, "", false, NULL));
    g_assert_true(same_after(function, "", true, NULL));
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/text-profile/differences", test_differences_are_named);
    g_test_add_func("/text-profile/sites", test_order_and_repeats_within_a_site_are_overlooked);
    g_test_add_func("/text-profile/subset", test_missing_function_passes_only_in_a_subset);
    return g_test_run();
}
