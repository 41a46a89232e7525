/* --ctest: ctest describes the tests, and covfarm runs them.
 *
 * Any test may land on any machine, so each brings its own surroundings: the tests that it needs
 * run just before it and its fixtures' cleanup just after, uncounted and under locks. A setup or
 * cleanup test is counted once, when its own turn comes. */
#include "shared/base/order.h"
#include "shared/os/files.h"
#include "worker/executor/slots.h"
#include "worker/suites/cmake_regex.h"
#include "worker/suites/ctest_environment.h"
#include "worker/suites/ctest_step.h"
#include "worker/suites/suite.h"

#include <string.h>
#include <unistd.h>

typedef struct {
    const char *directory;
    CtestProject *project;
    char *tree_locks; /* seen by all machines that share the build tree */
    CtestDefaults defaults;
    Slots *slots;
} Ctest;

static void close_ctest(void *suite) {
    Ctest *ctest = suite;
    ctest_project_free(ctest->project);
    g_free(ctest->tree_locks);
    g_strfreev(ctest->defaults.env);
    slots_free(ctest->slots);
    g_free(ctest);
}

/* include(CTest) writes this setting, as 1500 seconds unless DART_TESTING_TIMEOUT is set. */
static double read_default_timeout(const char *directory) {
    g_autofree char *preferred = g_build_filename(directory, "CTestConfiguration.ini", NULL);
    g_autofree char *usual = g_build_filename(directory, "DartConfiguration.tcl", NULL);
    g_auto(GStrv) lines = read_list_file(access(preferred, F_OK) == 0 ? preferred : usual, NULL);
    static const char key[] = "TimeOut:";
    gint64 seconds = 0;
    for (char **line = lines; line && *line; line++)
        if (g_str_has_prefix(g_strchug(*line), key))
            seconds = g_ascii_strtoll(*line + strlen(key), NULL, 10);
    return (double)seconds;
}

/* ctest chooses by label itself, and adds the fixtures that the chosen tests need. */
static GStrv listing_command(const SuiteSpec *spec, const char *directory) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, *spec->program ? spec->program : "ctest", "--test-dir",
                            directory, "--show-only=json-v1", NULL);
    if (*spec->configuration)
        g_strv_builder_add_many(words, "-C", spec->configuration, NULL);
    for (size_t i = 0; i < spec->n_params; i++)
        g_strv_builder_add(words, spec->params[i]);
    return g_strv_builder_end(words);
}

/* ctest takes an expression that it cannot compile for one that matches nothing. */
static bool check_labels(const SuiteSpec *spec, GError **error) {
    for (size_t i = 1; i < spec->n_params; i += 2) {
        g_autoptr(GRegex) regex = cmake_regex_new(spec->params[i]);
        if (!regex)
            return fail(error, ERROR_INVALID, "the label '%s' is not a valid regular expression",
                        spec->params[i]);
    }
    return true;
}

static void *open_ctest(const JobSpec *job, Attempt *attempt, GError **error) {
    const SuiteSpec *spec = job->suite;
    const char *directory = spec->n_paths ? spec->paths[0] : ".";
    g_autofree char *index = g_build_filename(directory, "CTestTestfile.cmake", NULL);
    if (access(index, R_OK) != 0) {
        fail_errno(error, "%s is not a CMake build folder with tests: cannot read %s", directory,
                   index);
        return NULL;
    }
    if (!check_labels(spec, error))
        return NULL;
    g_auto(GStrv) argv = listing_command(spec, directory);
    g_autofree char *json =
        attempt_read(attempt, (Program){.argv = (const char *const *)argv}, error);
    CtestProject *project = json ? ctest_project_parse(json, error) : NULL;
    if (!project)
        return NULL;
    g_autofree char *testing = g_build_filename(directory, "Testing", NULL);
    Ctest *ctest = g_new(Ctest, 1);
    *ctest = (Ctest){
        .directory = directory,
        .project = project,
        .tree_locks = access(testing, W_OK) == 0 ? g_build_filename(testing, "covfarm.locks", NULL)
                                                 : g_strdup(machine_lock_file()),
        .defaults = {ctest_base_environment(spec->configuration), read_default_timeout(directory)},
        .slots = slots_new()};
    return ctest;
}

/* Seconds by name, from the lines "name runs seconds" that ctest keeps. */
static GHashTable *read_costs(const char *directory) {
    GHashTable *costs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autofree char *path =
        g_build_filename(directory, "Testing/Temporary/CTestCostData.txt", NULL);
    g_auto(GStrv) lines = read_list_file(path, NULL);
    g_autoptr(GRegex) format = g_regex_new("^(.+) \\d+ (\\d[\\d.e+-]*)$", G_REGEX_RAW, 0, NULL);
    for (char **line = lines; line && *line; line++) {
        g_autoptr(GMatchInfo) match = NULL;
        if (!g_regex_match(format, *line, 0, &match))
            continue;
        g_autofree char *text = g_match_info_fetch(match, 2);
        double seconds = g_ascii_strtod(text, NULL);
        g_hash_table_insert(costs, g_match_info_fetch(match, 1),
                            g_memdup2(&seconds, sizeof seconds));
    }
    return costs;
}

static bool list_ctest(void *suite, Attempt *attempt G_GNUC_UNUSED, Listing *listing,
                       GError **error G_GNUC_UNUSED) {
    const Ctest *ctest = suite;
    g_autoptr(GHashTable) costs = read_costs(ctest->directory);
    for (size_t i = 0; i < ctest_project_size(ctest->project); i++) {
        const CtestTest *test = ctest_project_test(ctest->project, i);
        const double *recorded = g_hash_table_lookup(costs, test->name);
        double seconds = ctest_number(test, "COST", recorded ? *recorded : 0);
        g_autofree char *recipe = recipe_new(i, test->name);
        listing_add(listing, test->name, recipe)->expected_ms =
            (uint32_t)CLAMP(seconds * 1000, 0, G_MAXUINT32);
    }
    return true;
}

/* A serial test closes the gate while it waits, or a stream of others would keep it waiting. */
static bool lock_machine(const Ctest *ctest, Attempt *attempt, bool serial, GError **error) {
    Lock machine = {
        .file = machine_lock_file(), .name = ctest->directory, .holders = 1, .shared = !serial};
    g_autofree char *gate_name = g_strconcat("gate ", ctest->directory, NULL);
    Lock gate = machine;
    gate.name = gate_name;
    gate.passing = !serial;
    return attempt_lock(attempt, &gate, error) && attempt_lock(attempt, &machine, error);
}

/* Everyone locks in the same order, so nobody waits for ever. */
static bool lock_plan(const Ctest *ctest, Attempt *attempt, const GPtrArray *plan, GError **error) {
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    bool serial = false;
    for (guint step = 0; step < plan->len; step++) {
        const CtestTest *test = plan->pdata[step];
        serial = serial || ctest_flag(test, "RUN_SERIAL");
        if (test->linked)
            g_ptr_array_add(names, g_strconcat("test ", test->name, NULL));
        const char *resource;
        for (size_t i = 0; (resource = ctest_item(test, "RESOURCE_LOCK", i)); i++)
            g_ptr_array_add(names, g_strconcat("resource ", resource, NULL));
    }
    g_ptr_array_sort(names, compare_string_pointers);
    for (guint i = 0; i < names->len; i++)
        if ((i == 0 || !g_str_equal(names->pdata[i], names->pdata[i - 1])) &&
            !attempt_lock(attempt,
                          &(Lock){.file = ctest->tree_locks, .name = names->pdata[i], .holders = 1},
                          error))
            return false;
    return lock_machine(ctest, attempt, serial, error);
}

static unsigned processors_of(const GPtrArray *plan) {
    double most = 1;
    for (guint step = 0; step < plan->len; step++)
        most = MAX(most, ctest_number(plan->pdata[step], "PROCESSORS", 1));
    return (unsigned)MIN(most, G_MAXINT);
}

static const CtestTest *failed_setup(const CtestTest *test, const GPtrArray *failed) {
    for (guint i = 0; i < failed->len; i++)
        if (ctest_share(test, "FIXTURES_REQUIRED", failed->pdata[i], "FIXTURES_SETUP"))
            return failed->pdata[i];
    return NULL;
}

/* Adds the test to `failed` if it fails, or if one of its fixtures' setup tests is there. */
static bool run_step(const Ctest *ctest, Attempt *attempt, const CtestTest *test, Program role,
                     GPtrArray *failed, GError **error) {
    const CtestTest *setup = failed_setup(test, failed);
    if (ctest_flag(test, "DISABLED")) {
        attempt_judge(attempt, VERDICT__SKIPPED, "DISABLED");
    } else if (setup) {
        attempt_judge(attempt, VERDICT__FAILED, "NOTRUN");
        output_remark(&attempt->output, "not run, since the setup test '%s' failed", setup->name);
    } else if (!ctest_step_run(attempt, test, &ctest->defaults, role, error)) {
        return false;
    }
    if (attempt->verdict == VERDICT__FAILED)
        g_ptr_array_add(failed, (void *)test);
    return true;
}

/* Leaves the attempt's verdict and output as they are. */
static bool run_cleanup(const Ctest *ctest, const Attempt *attempt, const CtestTest *test,
                        GPtrArray *failed, GError **error) {
    g_auto(Attempt) aside = {.folder = attempt->folder,
                             .timeout_ms = attempt->timeout_ms,
                             .spool = attempt->spool,
                             .commands = attempt->commands,
                             .cancel = attempt->cancel,
                             .rerun = attempt->rerun};
    attempt_begin(&aside);
    return run_step(ctest, &aside, test, (Program){.uncounted = true, .is_cleanup = true}, failed,
                    error);
}

static bool run_plan(const Ctest *ctest, Attempt *attempt, const GPtrArray *plan,
                     const CtestTest *own, GError **error) {
    g_autoptr(GPtrArray) failed = g_ptr_array_new();
    guint step = 0;
    /* A server that a setup test leaves running works for this test, and counts with it. So these
     * steps write to the spool, and what they have written when they end is thrown away. */
    for (; plan->pdata[step] != own; step++)
        if (!run_step(ctest, attempt, plan->pdata[step], (Program){.keeps_children = true}, failed,
                      error))
            return false;
    if (step > 0)
        spool_discard(attempt->spool);
    if (!run_step(ctest, attempt, own, (Program){.keeps_children = step + 1 < plan->len}, failed,
                  error))
        return false;
    while (++step < plan->len)
        if (!run_cleanup(ctest, attempt, plan->pdata[step], failed, error))
            return false;
    return true;
}

/* NULL if the recipe is not that of a test here. */
static const CtestTest *find_test(const Ctest *ctest, const char *recipe, const char **name) {
    size_t index;
    *name = recipe_split(recipe, &index);
    const CtestTest *test = index < ctest_project_size(ctest->project)
                                ? ctest_project_test(ctest->project, index)
                                : NULL;
    return test && g_str_equal(test->name, *name) ? test : NULL;
}

static bool run_ctest(void *suite, Attempt *attempt, const char *recipe, GError **error) {
    const Ctest *ctest = suite;
    const char *name;
    const CtestTest *test = find_test(ctest, recipe, &name);
    if (!test)
        return fail_suite_differs(name, error);
    if (ctest_flag(test, "DISABLED")) {
        attempt_judge(attempt, VERDICT__SKIPPED, "DISABLED");
        return true;
    }
    g_autoptr(GPtrArray) plan = ctest_project_plan(ctest->project, test);
    g_auto(SlotClaim) claim = slots_enter(ctest->slots);
    return lock_plan(ctest, attempt, plan, error) &&
           slots_hold(&claim, processors_of(plan), attempt->cancel, error) &&
           run_plan(ctest, attempt, plan, test, error);
}

static void define_ctest(void *suite, const char *recipe, Definition *definition) {
    const Ctest *ctest = suite;
    const char *name;
    const CtestTest *test = find_test(ctest, recipe, &name);
    if (!test) {
        define_unknown(definition);
        return;
    }
    g_autoptr(GPtrArray) plan = ctest_project_plan(ctest->project, test);
    for (guint step = 0; step < plan->len; step++) {
        ctest_step_define(plan->pdata[step], &ctest->defaults, definition);
        definition_add_number(definition, DEFINITION_PROPERTIES, plan->pdata[step] == test);
    }
}

const SuiteType ctest_suite = {open_ctest, close_ctest, list_ctest, run_ctest, define_ctest};
