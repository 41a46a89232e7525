#include "coverage/query/test_files.h"

#include "shared/os/paths.h"

#define LIT_SEPARATOR " :: "

enum {
    TESTS_SAMPLED = 32
};

/* The PATH of "SUITE :: PATH", or "". */
static const char *lit_path(const char *test) {
    const char *separator = strstr(test, LIT_SEPARATOR);
    return separator ? separator + strlen(LIT_SEPARATOR) : "";
}

bool test_names_file(const char *test, const char *path) {
    if (path_ends_with(path, lit_path(test)))
        return true;
    g_auto(GStrv) words = g_strsplit_set(test, " \t'\"=<>|;&(),", -1);
    for (char **word = words; *word; word++)
        if (path_ends_with(*word, path) ||
            path_ends_with(path, g_str_has_prefix(*word, "./") ? *word + 2 : *word))
            return true;
    return strchr(path, ' ') && strstr(test, path);
}

/* Tests are in the order of their names, so those of a suite are neighbours. */
static bool holds_suite_of(const TestIndex *index, uint32_t test, const char *folder) {
    const IndexedTest *tests = index_tests(index);
    const char *name = tests[test].name;
    size_t suite_length = (size_t)(lit_path(name) - name);
    uint32_t first = test;
    while (first > 0 && strncmp(tests[first - 1].name, name, suite_length) == 0)
        first--;
    uint32_t end = test;
    while (end < index_test_count(index) && strncmp(tests[end].name, name, suite_length) == 0)
        end++;

    int surplus = 0; /* of those that are there over those that are not */
    for (size_t i = first; i < end; i += MAX((end - first) / TESTS_SAMPLED, 1)) {
        g_autofree char *file = g_build_filename(folder, tests[i].name + suite_length, NULL);
        if (i != test || end - first == 1)
            surplus += g_file_test(file, G_FILE_TEST_EXISTS) ? 1 : -1;
    }
    return surplus > 0;
}

bool test_is_file(const TestIndex *index, uint32_t test, const char *path,
                  const char *const *tops) {
    const char *own = lit_path(index_tests(index)[test].name);
    if (!path_ends_with(path, own))
        return false;
    g_autofree char *suite = g_strndup(path, strlen(path) - strlen(own));
    if (strstr(suite, "Inputs/")) /* lit looks for no tests there */
        return false;
    for (; *tops; tops++) {
        g_autofree char *folder =
            g_build_filename(g_path_is_absolute(path) ? "" : *tops, suite, NULL);
        if (holds_suite_of(index, test, folder))
            return true;
    }
    return false;
}
