#include "worker/suites/described.h"

#include "shared/os/files.h"
#include "shared/os/paths.h"
#include "worker/suites/suite.h"
#include "worker/suites/verdict.h"

#include <string.h>
#include <unistd.h>

static bool list_described(void *suite, Attempt *attempt G_GNUC_UNUSED, Listing *listing,
                           GError **error G_GNUC_UNUSED) {
    const SuiteSpec *spec = suite;
    for (size_t i = 0; i < spec->n_tests; i++) {
        g_autofree char *recipe = recipe_new(i, "");
        listing_add(listing, spec->tests[i]->name, recipe);
    }
    return true;
}

/* ---- Locks ---- */

/* On this machine, for the suite's own tests only. */
static bool lock_machine(const SuiteSpec *spec, Attempt *attempt, const char *name, Lock lock,
                         GError **error) {
    g_autofree char *full_name = g_strconcat(spec->n_paths ? spec->paths[0] : "", " ", name, NULL);
    lock.file = machine_lock_file();
    lock.name = full_name;
    lock.holders = 1;
    return attempt_lock(attempt, &lock, error);
}

/* A lock may guard a port, which is the machine's, or a file, which all who share the suite's
 * folder see. So it is taken in both places. */
static bool lock_resource(const SuiteSpec *spec, Attempt *attempt, const char *resource,
                          GError **error) {
    g_autofree char *name = g_strconcat("resource ", resource, NULL);
    bool shared = !g_file_test(spec->lock_file, G_FILE_TEST_IS_SYMLINK) &&
                  access(spec->lock_file, R_OK | W_OK) == 0;
    Lock in_folder = {.file = spec->lock_file, .name = name, .holders = 1};
    return (!shared || attempt_lock(attempt, &in_folder, error)) &&
           lock_machine(spec, attempt, name, (Lock){0}, error);
}

/* Everyone locks in the same order, so nobody waits for ever. A serial test closes the gate while
 * it waits, or a stream of others would keep it waiting. */
static bool take_locks(const SuiteSpec *spec, const DescribedTest *test, Attempt *attempt,
                       GError **error) {
    for (size_t i = 0; i < test->n_locks; i++)
        if ((i == 0 || !g_str_equal(test->locks[i], test->locks[i - 1])) &&
            !lock_resource(spec, attempt, test->locks[i], error))
            return false;
    Lock gate = {.shared = !test->serial, .passing = !test->serial};
    return lock_machine(spec, attempt, "gate", gate, error) &&
           lock_machine(spec, attempt, "machine", (Lock){.shared = !test->serial}, error);
}

/* ---- Running ---- */

GStrv described_environment(const DescribedTest *test) {
    GStrv env = g_get_environ();
    for (size_t i = 0; i < test->n_env; i++) {
        g_auto(GStrv) parts = g_strsplit(test->env[i], "=", 2);
        if (parts[0])
            env = parts[1] ? g_environ_setenv(env, parts[0], parts[1], TRUE)
                           : g_environ_unsetenv(env, parts[0]);
    }
    return env;
}

/* A bare name is looked up on the test's own PATH, and a relative path starts from `folder`. */
static char *find_program(const char *name, const char *folder, GStrv env) {
    if (strchr(name, '/'))
        return *name == '/' ? g_strdup(name) : g_build_filename(folder, name, NULL);
    const char *search_path = g_environ_getenv(env, "PATH");
    g_auto(GStrv) places = g_strsplit(search_path ? search_path : "", ":", -1);
    for (char **place = places; *place; place++) {
        g_autofree char *absolute = g_canonicalize_filename(*place, folder);
        g_autofree char *path = g_build_filename(absolute, name, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && access(path, X_OK) == 0)
            return g_steal_pointer(&path);
    }
    return g_strdup(name);
}

static bool make_folders(const char *path, GError **error) {
    return g_mkdir_with_parents(path, 0700) == 0 || fail_errno(error, "cannot make %s", path);
}

static bool run_test(const DescribedTest *test, bool counted, Attempt *attempt, GError **error) {
    output_reset(&attempt->output);
    g_autofree char *folder = g_canonicalize_filename(test->directory, NULL);
    g_autofree char *private_folder = g_build_filename(attempt->folder, "work", NULL);
    g_autofree char *stdout_file =
        verdict_needs_stdout(test) ? g_build_filename(attempt->folder, "stdout", NULL) : NULL;
    remove_tree(private_folder);
    if (stdout_file)
        remove_tree(stdout_file);
    if (!make_folders(test->private_directory ? private_folder : attempt->folder, error))
        return false;
    const char *directory = test->private_directory ? private_folder : folder;
    g_auto(GStrv) env = g_environ_setenv(described_environment(test), "PWD", directory, TRUE);
    g_autofree char *found = find_program(test->command[0], folder, env);
    g_autofree const char **argv = g_new0(const char *, test->n_command + 1);
    for (size_t i = 0; i < test->n_command; i++)
        argv[i] = i == 0 ? found : test->command[i];
    Program program = {.argv = argv,
                       .env = (const char *const *)env,
                       .directory = directory,
                       .stdout_file = stdout_file,
                       .timeout_ms = test->timeout_ms,
                       .uncounted = !counted};
    int exit_code;
    return attempt_run(attempt, &program, &exit_code, error) &&
           verdict_give(attempt, test, exit_code, stdout_file, error);
}

static const DescribedTest *find_test(const SuiteSpec *spec, size_t index, GError **error) {
    if (index < spec->n_tests && spec->tests[index]->n_command > 0)
        return spec->tests[index];
    fail(error, ERROR_INVALID, "the job does not describe its test number %zu", index);
    return NULL;
}

/* Any test may land on any machine, so it brings the tests that it needs. */
static bool run_described(void *suite, Attempt *attempt, const char *recipe, GError **error) {
    size_t index;
    recipe_split(recipe, &index);
    const DescribedTest *test = find_test(suite, index, error);
    if (!test || !take_locks(suite, test, attempt, error))
        return false;
    for (size_t i = 0; i < test->n_needs; i++) {
        const DescribedTest *needed = find_test(suite, test->needs[i], error);
        if (!needed || !run_test(needed, false, attempt, error))
            return false;
    }
    return run_test(test, true, attempt, error);
}

static void define_step(const DescribedTest *test, Definition *definition) {
    g_autofree char *folder = g_canonicalize_filename(test->directory, NULL);
    const char *directory = test->private_directory ? DEFINITION_FOLDER : folder;
    g_auto(GStrv) env = g_environ_setenv(described_environment(test), "PWD", directory, TRUE);
    g_autofree char *found = find_program(test->command[0], folder, env);
    define_program(definition, &(Program){.argv = (const char *[]){found, NULL},
                                          .env = (const char *const *)env,
                                          .directory = directory,
                                          .timeout_ms = test->timeout_ms});
    for (size_t i = 0; i < test->n_command; i++)
        definition_add(definition, DEFINITION_COMMAND, test->command[i]);
    const uint32_t rules[] = {test->protocol, test->skip_code, test->error_code, test->pass_code,
                              (uint32_t)test->should_fail};
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        definition_add_number(definition, DEFINITION_PROPERTIES, rules[i]);
}

static void define_described(void *suite, const char *recipe, Definition *definition) {
    size_t index;
    recipe_split(recipe, &index);
    const DescribedTest *test = find_test(suite, index, NULL);
    for (size_t i = 0; test && i < test->n_needs; i++) {
        const DescribedTest *needed = find_test(suite, test->needs[i], NULL);
        if (needed)
            define_step(needed, definition);
        else
            define_unknown(definition);
    }
    if (test && test->protocol == PROTOCOL__AUTOMAKE_TRS)
        definition->log_folder = path_resolve(*test->directory ? test->directory : ".");
    if (test)
        define_step(test, definition);
    else
        define_unknown(definition);
}

const SuiteType described_suite = {suite_open_plain, suite_close_plain, list_described,
                                   run_described, define_described};
