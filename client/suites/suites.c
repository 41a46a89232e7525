#include "client/suites/suites.h"

#include "proto/wire.h"
#include "shared/base/order.h"
#include "shared/os/files.h"

#include <string.h>
#include <unistd.h>

enum {
    DESCRIPTION_LIMIT = MAX_MESSAGE_SIZE / 2 /* the rest is for the names of chosen tests */
};

bool suite_describe(SuiteSpec *spec, SuiteDescriber *describe, GError **error) {
    if (!describe(spec, error))
        return false;
    if (spec->n_tests == 0)
        return fail(error, ERROR_INVALID, "%s has no tests", spec->paths[0]);
    return suite_spec__get_packed_size(spec) <= DESCRIPTION_LIMIT ||
           fail(error, ERROR_INVALID,
                "the commands and variables of the %zu tests of %s are over the limit of %d MiB: "
                "split the suite into several jobs",
                spec->n_tests, spec->paths[0], DESCRIPTION_LIMIT >> 20);
}

DescribedTest *suite_add_test(SuiteSpec *spec, const char *name) {
    DescribedTest *test = MESSAGE_NEW(described_test);
    test->name = g_strdup(name);
    MESSAGE_APPEND(spec, tests, test);
    return test;
}

void command_add(DescribedTest *test, const char *const *words) {
    for (; *words; words++)
        MESSAGE_APPEND(test, command, g_strdup(*words));
}

GStrvBuilder *runner_command(const SuiteSpec *spec, const char *usual) {
    GStrvBuilder *command = g_strv_builder_new();
    g_strv_builder_add(command, *spec->program ? spec->program : usual);
    return command;
}

void runner_add_params(GStrvBuilder *command, const SuiteSpec *spec) {
    for (size_t i = 0; i < spec->n_params; i++)
        g_strv_builder_add(command, spec->params[i]);
}

GStrv build_environment(void) {
    GStrv env = g_environ_unsetenv(g_get_environ(), "COVFARM_ACCESS");
    return g_environ_setenv(env, "LLVM_PROFILE_FILE", "/dev/null", TRUE);
}

GStrv variables_changed(GStrv before, GStrv after) {
    const char *const *passing =
        WORDS_OF("_", "OLDPWD", "PWD", "SHLVL", "MAKEFLAGS", "MAKELEVEL", "MAKEOVERRIDES",
                 "MAKE_TERMERR", "MAKE_TERMOUT", "MFLAGS");
    g_autoptr(GStrvBuilder) changed = g_strv_builder_new();
    for (char **item = after; *item; item++) {
        g_autofree char *name = g_strndup(*item, strcspn(*item, "="));
        if (!g_strv_contains((const char *const *)before, *item) && !g_strv_contains(passing, name))
            g_strv_builder_add(changed, *item);
    }
    GStrv sorted = g_strv_builder_end(changed);
    qsort((void *)sorted, g_strv_length(sorted), sizeof *sorted, compare_string_pointers);
    return sorted;
}

/* Our standard output is for results, such as the number of a detached job. */
static void print_to_stderr(void *unused G_GNUC_UNUSED) {
    dup2(STDERR_FILENO, STDOUT_FILENO);
}

bool tool_run(GStrvBuilder *command, ToolRun run, GError **error) {
    g_auto(GStrv) argv = g_strv_builder_end(command);
    g_autoptr(GError) cause = NULL;
    int status;
    if (!g_spawn_sync(run.directory, argv, run.env, G_SPAWN_SEARCH_PATH,
                      run.printed ? NULL : print_to_stderr, NULL, run.printed, NULL, &status,
                      &cause))
        return fail(error, ERROR_INVALID, "cannot run %s: %s", argv[0], cause->message);
    return status == 0 ||
           fail(error, ERROR_INVALID, "%s failed in %s, so no test was run; see its messages above",
                argv[0], run.directory);
}

TemporaryFolder *temporary_folder_new(const char *parent, GError **error) {
    parent = parent ? parent : g_get_tmp_dir();
    g_autofree char *absolute = g_canonicalize_filename(parent, NULL);
    g_autofree char *folder = g_build_filename(absolute, "covfarm-XXXXXX", NULL);
    if (g_mkdtemp(folder))
        return g_steal_pointer(&folder);
    fail_errno(error, "cannot make a folder in %s", parent);
    return NULL;
}

void temporary_folder_free(TemporaryFolder *folder) {
    remove_tree(folder);
    g_free(folder);
}

const char *take_word(const char **next, const char *end) {
    const char *word = *next;
    const char *last = word < end ? memchr(word, '\0', (size_t)(end - word)) : NULL;
    *next = last ? last + 1 : end;
    return last ? word : NULL;
}
