#include "coverage/query/test_files.h"

#include "shared/os/paths.h"

#define INPUTS "Inputs/" /* lit looks for no tests there */

enum {
    TESTS_SAMPLED = 32
};

/* The PATH of "SUITE :: PATH", or "". */
static const char *lit_path(const char *test) {
    const char *separator = strstr(test, SUITE_SEPARATOR);
    return separator ? separator + strlen(SUITE_SEPARATOR) : "";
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
typedef struct {
    const IndexedTest *first;
    const IndexedTest *end;
    size_t name_length; /* with the separator */
} Suite;

static Suite suite_of(const TestIndex *index, uint32_t test) {
    const IndexedTest *tests = index_tests(index);
    const char *name = tests[test].name;
    const char *separator = strstr(name, SUITE_SEPARATOR);
    if (!separator)
        return (Suite){&tests[test], &tests[test + 1], 0};
    Suite suite = {&tests[test], &tests[test], (size_t)(lit_path(name) - name)};
    while (suite.first > tests && strncmp(suite.first[-1].name, name, suite.name_length) == 0)
        suite.first--;
    while (suite.end < tests + index_test_count(index) &&
           strncmp(suite.end->name, name, suite.name_length) == 0)
        suite.end++;
    return suite;
}

/* The test `own`, which may be NULL, has no say unless it is the only one. */
static bool holds_suite(Suite suite, const IndexedTest *own, const char *folder) {
    size_t count = (size_t)(suite.end - suite.first);
    int surplus = 0; /* of those that are there over those that are not */
    for (size_t i = 0; i < count; i += MAX(count / TESTS_SAMPLED, 1)) {
        g_autofree char *file =
            g_build_filename(folder, suite.first[i].name + suite.name_length, NULL);
        if (&suite.first[i] != own || count == 1)
            surplus += g_file_test(file, G_FILE_TEST_EXISTS) ? 1 : -1;
    }
    return surplus > 0;
}

/* Whether the suite lies in the folder that `path` names before `tail`. */
static bool suite_lies_before(Suite suite, const IndexedTest *own, const char *path,
                              const char *tail, const char *const *tops) {
    g_autofree char *head = g_strndup(path, strlen(path) - strlen(tail));
    if (strstr(head, INPUTS))
        return false;
    for (; *tops; tops++) {
        g_autofree char *folder =
            g_build_filename(g_path_is_absolute(path) ? "" : *tops, head, NULL);
        if (holds_suite(suite, own, folder))
            return true;
    }
    return false;
}

bool test_is_file(const TestIndex *index, uint32_t test, const char *path,
                  const char *const *tops) {
    const IndexedTest *own = &index_tests(index)[test];
    return path_ends_with(path, lit_path(own->name)) &&
           suite_lies_before(suite_of(index, test), own, path, lit_path(own->name), tops);
}

static bool has_test_ending_like(Suite suite, const char *path) {
    const char *ending = strrchr(path, '.');
    for (const IndexedTest *test = suite.first; ending && test < suite.end; test++)
        if (g_str_has_suffix(test->name, ending))
            return true;
    return false;
}

static bool is_among_tests(Suite suite, const char *tail) {
    const char *first = suite.first->name + suite.name_length;
    const char *last = suite.end[-1].name + suite.name_length;
    for (size_t i = 0; first[i] && first[i] == last[i]; i++)
        if (first[i] == '/' && strncmp(tail, first, i + 1) != 0)
            return false;
    return !strstr(tail, INPUTS);
}

char *test_name_of_file(const TestIndex *index, const char *path, const char *const *tops) {
    for (uint32_t test = 0; test < index_test_count(index);) {
        Suite suite = suite_of(index, test);
        test = (uint32_t)(suite.end - index_tests(index));
        if (suite.name_length == 0 || !has_test_ending_like(suite, path))
            continue;
        for (const char *tail = path; *tail; tail++)
            if ((tail == path || tail[-1] == '/') && is_among_tests(suite, tail) &&
                suite_lies_before(suite, NULL, path, tail, tops))
                return g_strdup_printf("%.*s%s", (int)suite.name_length, suite.first->name, tail);
    }
    return NULL;
}
