/* docs/problems.md lists exactly the kinds of problem that the code has, with their severities. */
#include "shared/base/order.h"
#include "shared/job/problem.h"

static char *sorted_lines(GPtrArray *lines) {
    g_ptr_array_sort(lines, compare_string_pointers);
    g_ptr_array_add(lines, NULL);
    return g_strjoinv("\n", (char **)lines->pdata);
}

static char *kinds_in_code(void) {
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    for (ProblemKind kind = 0; kind < PROBLEM_KIND_COUNT; kind++)
        g_ptr_array_add(lines, g_strjoin(" ", problem_kind_name(kind),
                                         severity_name(problem_kind_severity(kind)), NULL));
    return sorted_lines(lines);
}

static char *kinds_in_reference(void) {
    g_autofree char *text = NULL;
    g_assert_true(g_file_get_contents(SOURCE_FOLDER "/docs/problems.md", &text, NULL, NULL));
    g_autofree char *section = g_ascii_strdown(text, -1);
    g_autoptr(GRegex) row = g_regex_new("^\\| `(.*?)` \\| (.*?) \\|", G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(row, section, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
        g_ptr_array_add(lines, g_match_info_expand_references(match, "\\1 \\2", NULL));
    return sorted_lines(lines);
}

static void test_reference_agrees(void) {
    g_autofree char *in_code = kinds_in_code();
    g_autofree char *in_reference = kinds_in_reference();
    g_assert_cmpstr(in_reference, ==, in_code);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/problem-kinds/reference", test_reference_agrees);
    return g_test_run();
}
