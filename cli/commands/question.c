#include "cli/commands/question.h"

#include "shared/os/files.h"

#include <stdio.h>

TestIndex *question_open(const char *path, Bundle **bundle, GError **error) {
    if (!path)
        fail(error, ERROR_INVALID,
             "name the index with --per-test; 'covfarm run --per-test' writes one");
    g_autoptr(GBytes) file = path ? map_file(path, error) : NULL;
    if (!file)
        return NULL;
    if (!bundle_has_magic(bytes_of(file)))
        return index_new(file, path, error);
    g_autoptr(Bundle) opened = bundle_read(file, path, error);
    TestIndex *index = opened ? bundle_index(opened, error) : NULL;
    if (bundle)
        *bundle = g_steal_pointer(&opened);
    return index;
}

bool question_check(const TestIndex *index, GError **error) {
    if (!index_check(index, NULL))
        g_clear_error(error);
    return !*error && index_check(index, error);
}

ExitCode question_close(const TestIndex *index) {
    g_autoptr(GError) error = NULL;
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fail_errno(&error, "cannot write the answer");
        return report_error(error, EXIT_INCOMPLETE);
    }
    if (index_scope(index).narrowed)
        g_printerr("covfarm: the index knows only the %u tests that were chosen for its job\n",
                   index_test_count(index));
    if (index_scope(index).lacks_lines)
        g_printerr("covfarm: a program had no coverage mapping, so its lines are unknown\n");
    if (index_scope(index).complete)
        return EXIT_OK;
    g_printerr("covfarm: the index is of an incomplete job, so this answer may be too\n");
    return EXIT_INCOMPLETE;
}
