/* --automake: what `make check` would run, one test at a time.
 *
 * Automake gives each test a make target, NAME.log, which runs the project's own test driver with
 * the project's own variables. A worker makes that target and reads the driver's result. So exit
 * codes, XFAIL_TESTS, LOG_COMPILER, TAP and drivers of the project's own need no imitation here.
 *
 * Everything is built before the job. A worker's make is told that all prerequisites are up to
 * date, since several may run in one folder, and a shipped tree has no object files. */
#include "client/suites/makefile.h"
#include "shared/base/order.h"
#include "shared/os/cpus.h"
#include "shared/os/walk.h"

#include <string.h>
#include <unistd.h>

#define CHECK_VARIABLES                                                                            \
    "check_LIBRARIES", "check_LTLIBRARIES", "check_PROGRAMS", "check_SCRIPTS", "check_DATA",       \
        "check_HEADERS"

enum {
    DEPTH_LIMIT = 64 /* SUBDIRS may lead in a circle */
};

/* Its arguments are a test's log without ".log", and the command that makes the log. */
static const char run_driver[] = "base=$1; shift; rm -f \"$base.log\" \"$base.trs\"; \"$@\" >&2 && "
                                 "cat \"$base.log\" >&2 && cat \"$base.trs\"";

/* One folder of the build. */
typedef struct {
    SuiteSpec *spec;
    const char *path;
    const char *prefix;            /* of its tests' names: its path within the build, and a slash */
    GStrv env;                     /* with what the Makefiles above it export */
    const char *const *make_flags; /* the AM_MAKEFLAGS of the Makefile above it */
    unsigned depth;
    const Makefile *makefile;
} Folder;

/* ---- Building ---- */

static void add_user_arguments(GStrvBuilder *command, const Folder *folder) {
    g_strv_builder_addv(command, (const char **)folder->make_flags);
    runner_add_params(command, folder->spec);
}

static GStrvBuilder *make_command(const Folder *folder) {
    GStrvBuilder *command = runner_command(folder->spec, "make");
    g_strv_builder_add(command, "--no-print-directory");
    add_user_arguments(command, folder);
    return command;
}

/* Empties `goals`. */
static bool make(const Folder *folder, GStrvBuilder *goals, GError **error) {
    g_auto(GStrv) words = g_strv_builder_end(goals);
    g_autofree char *jobs = g_strdup_printf("-j%u", usable_cpus());
    g_autoptr(GStrvBuilder) command = runner_command(folder->spec, "make");
    g_strv_builder_add_many(command, "--silent", jobs, NULL);
    add_user_arguments(command, folder);
    g_strv_builder_addv(command, (const char **)words);
    return !*words ||
           tool_run(command, (ToolRun){.directory = folder->path, .env = folder->env}, error);
}

static void add_check_files(const Makefile *makefile, GStrvBuilder *files) {
    for (const char *const *name = WORDS_OF(CHECK_VARIABLES); *name; name++)
        g_strv_builder_addv(files, (const char **)makefile_words(makefile, *name));
}

/* In the steps of `make check`. */
static bool build_tests(const Folder *folder, GError **error) {
    const Makefile *makefile = folder->makefile;
    g_autoptr(GStrvBuilder) first = g_strv_builder_new();
    for (const char *const *need = makefile_prerequisites(makefile, "check-am"); *need; need++)
        if (!g_str_equal(*need, "all-am"))
            g_strv_builder_add(first, *need);
    g_autoptr(GStrvBuilder) programs = g_strv_builder_new();
    add_check_files(makefile, programs);
    g_autoptr(GStrvBuilder) last = g_strv_builder_new();
    g_strv_builder_addv(last, (const char **)makefile_words(makefile, "TESTS"));
    g_strv_builder_addv(last, (const char **)makefile_prerequisites(makefile, "check-TESTS"));
    g_autoptr(GHashTable) logs = g_hash_table_new(g_str_hash, g_str_equal);
    for (const char *const *log = makefile_words(makefile, "TEST_LOGS"); *log; log++)
        g_hash_table_add(logs, (void *)makefile_name(*log));
    for (const char *const *log = makefile_words(makefile, "TEST_LOGS"); *log; log++)
        for (const char *const *need = makefile_prerequisites(makefile, *log); *need; need++)
            if (!g_hash_table_contains(logs, *need))
                g_strv_builder_add(last, *need);
    return make(folder, first, error) && make(folder, programs, error) && make(folder, last, error);
}

/* On some systems a libtool wrapper links its program again when it is first run, from the object
 * files. With --lt-dump-script it does that, and does not run the program. */
static bool link_wrapped_programs(const char *build, GStrv env, GError **error) {
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    if (!find_files(build, false, files, error))
        return false;
    for (guint i = 0; i < files->len; i++) {
        g_autofree char *folder = g_path_get_dirname(files->pdata[i]);
        if (!g_str_has_suffix(folder, "/.libs"))
            continue;
        g_autofree char *wrapper = g_strconcat(folder, "/..", strrchr(files->pdata[i], '/'), NULL);
        g_autofree char *text = NULL;
        if (access(wrapper, X_OK) != 0 || !g_file_get_contents(wrapper, &text, NULL, NULL) ||
            !strstr(text, "\nrelink_command=\"(") || !strstr(text, "--lt-dump-script"))
            continue;
        g_autoptr(GStrvBuilder) command = g_strv_builder_new();
        g_strv_builder_add_many(command, wrapper, "--lt-dump-script", NULL);
        g_autofree char *script = NULL;
        if (!tool_run(command, (ToolRun){build, env, &script}, error))
            return false;
    }
    return true;
}

/* ---- Describing ---- */

static void add_lock(DescribedTest *test, const Folder *folder, const char *name) {
    MESSAGE_APPEND(test, locks, g_strconcat(folder->prefix, name, NULL));
}

static void add_up_to_date(DescribedTest *test, const char *const *files) {
    for (; *files; files++)
        command_add(test, WORDS_OF("-o", *files));
}

/* Its command is `wrapper`, and then make without a goal. */
static DescribedTest *add_test(const Folder *folder, const char *name, const char *const *wrapper) {
    g_autofree char *full_name = g_strconcat(folder->prefix, makefile_name(name), NULL);
    DescribedTest *test = suite_add_test(folder->spec, full_name);
    test->directory = g_strdup(folder->path);
    g_auto(GStrv) own = build_environment();
    g_auto(GStrv) exported = variables_changed(own, folder->env);
    for (char **item = exported; *item; item++)
        MESSAGE_APPEND(test, env, g_strdup(*item));
    if (wrapper)
        command_add(test, wrapper);
    g_autoptr(GStrvBuilder) command = make_command(folder);
    g_auto(GStrv) words = g_strv_builder_end(command);
    command_add(test, (const char *const *)words);
    add_up_to_date(test, WORDS_OF("Makefile"));
    return test;
}

/* The tests of one folder, with Automake's usual harness. */
typedef struct {
    const Folder *folder;
    GHashTable *tests; /* from a log to its test's place in the suite */
} Harness;

/* A rule such as `use.log: create.log` orders two tests. Adds those that must run before `log`. */
static void add_needs(const Harness *harness, const char *log, DescribedTest *test,
                      GHashTable *seen) {
    add_lock(test, harness->folder, log);
    g_hash_table_add(seen, (void *)log);
    for (const char *const *need = makefile_prerequisites(harness->folder->makefile, log); *need;
         need++) {
        void *place;
        if (g_hash_table_contains(seen, *need) ||
            !g_hash_table_lookup_extended(harness->tests, *need, NULL, &place))
            continue;
        add_needs(harness, *need, test, seen);
        MESSAGE_APPEND(test, needs, GPOINTER_TO_UINT(place));
    }
}

static void add_driven_test(const Folder *folder, const char *name, const char *log) {
    g_autofree char *base = g_strndup(log, strlen(log) - (g_str_has_suffix(log, ".log") ? 4 : 0));
    DescribedTest *test = add_test(folder, name, WORDS_OF("/bin/sh", "-c", run_driver, "sh", base));
    test->protocol = PROTOCOL__AUTOMAKE_TRS;
    if (name != log)
        add_up_to_date(test, WORDS_OF(name));
    add_up_to_date(test, makefile_prerequisites(folder->makefile, log));
    command_add(test, WORDS_OF(log));
    if (makefile_has_rule(folder->makefile, ".NOTPARALLEL"))
        add_lock(test, folder, "Makefile");
}

static void add_driven_tests(const Folder *folder) {
    SuiteSpec *spec = folder->spec;
    const char *const *logs = makefile_words(folder->makefile, "TEST_LOGS");
    const char *const *names = makefile_words(folder->makefile, "TESTS");
    if (g_strv_length((GStrv)names) != g_strv_length((GStrv)logs))
        names = logs;
    g_autoptr(GHashTable) tests = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; logs[i]; i++) {
        if (g_hash_table_contains(tests, makefile_name(logs[i])))
            continue;
        g_hash_table_insert(tests, (void *)makefile_name(logs[i]), GUINT_TO_POINTER(spec->n_tests));
        add_driven_test(folder, names[i], logs[i]);
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, tests);
    for (void *log, *place; g_hash_table_iter_next(&each, &log, &place);) {
        DescribedTest *test = spec->tests[GPOINTER_TO_UINT(place)];
        g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
        add_needs(&(Harness){folder, tests}, log, test, seen);
        qsort((void *)test->locks, test->n_locks, sizeof *test->locks, compare_string_pointers);
    }
}

/* The option serial-tests has no target for each test, and promises that none run side by side. */
static void add_serial_tests(const Folder *folder) {
    for (const char *const *name = makefile_words(folder->makefile, "TESTS"); *name; name++) {
        DescribedTest *test = add_test(folder, *name, NULL);
        test->protocol = PROTOCOL__AUTOMAKE_SERIAL;
        add_up_to_date(test, WORDS_OF(*name));
        g_autofree char *choice = g_strconcat("TESTS=", *name, NULL);
        command_add(test, WORDS_OF("AM_COLOR_TESTS=no", choice, "check-TESTS"));
        add_lock(test, folder, "Makefile");
    }
}

/* A target whose tests cannot be told apart. It may build what it likes, so it runs alone. */
static void add_whole_target(const Folder *folder, const char *target) {
    DescribedTest *test = add_test(folder, target, NULL);
    test->serial = true;
    g_autoptr(GStrvBuilder) built = g_strv_builder_new();
    g_strv_builder_add_many(built, "all", "all-am", NULL);
    add_check_files(folder->makefile, built);
    g_auto(GStrv) files = g_strv_builder_end(built);
    add_up_to_date(test, (const char *const *)files);
    command_add(test, WORDS_OF(target));
    add_lock(test, folder, target);
}

/* Whether a prerequisite of `check` may run tests of its own. The last of these names is gnulib's,
 * and examines the Git checkout. */
static bool is_further_check(const Makefile *makefile, const char *target) {
    for (const char *const *source = makefile_words(makefile, "BUILT_SOURCES"); *source; source++)
        if (g_str_equal(makefile_name(*source), target))
            return false;
    return !g_strv_contains(WORDS_OF("all", "all-am", "check-am", "check-local", "check-recursive",
                                     "public-submodule-commit"),
                            target);
}

static bool add_own_tests(const Folder *folder, GError **error) {
    const Makefile *makefile = folder->makefile;
    if (!build_tests(folder, error))
        return false;
    if (*makefile_words(makefile, "TEST_SUITE_LOG"))
        add_driven_tests(folder);
    else if (makefile_has_rule(makefile, "check-TESTS"))
        add_serial_tests(folder);
    for (const char *const *hook = WORDS_OF("check-DEJAGNU", "check-local"); *hook; hook++)
        if (makefile_has_rule(makefile, *hook))
            add_whole_target(folder, *hook);
    for (const char *const *need = makefile_prerequisites(makefile, "check"); *need; need++)
        if (is_further_check(makefile, *need))
            add_whole_target(folder, *need);
    return true;
}

/* A Makefile that Automake did not write. That of gettext's po folder says only `check: all`. */
static void add_foreign_tests(const Folder *folder) {
    const char *const *needs = makefile_prerequisites(folder->makefile, "check");
    if (makefile_has_recipe(folder->makefile, "check") ||
        (*needs && !g_strv_equal(needs, WORDS_OF("all"))))
        add_whole_target(folder, "check");
}

static Makefile *read_makefile(const Folder *folder, GError **error) {
    g_autoptr(GStrvBuilder) command = make_command(folder);
    return makefile_read(command, (ToolRun){.directory = folder->path, .env = folder->env},
                         WORDS_OF(CHECK_VARIABLES, "AM_MAKEFLAGS", "BUILT_SOURCES", "SUBDIRS",
                                  "TESTS", "TEST_LOGS", "TEST_SUITE_LOG", "top_builddir",
                                  "top_srcdir"),
                         error);
}

static bool add_folder(Folder *folder, GError **error);

static bool add_subfolder(const Folder *parent, const char *name, GError **error) {
    g_autofree char *path = g_canonicalize_filename(name, parent->path);
    g_autofree char *prefix = g_strconcat(parent->prefix, makefile_name(name), "/", NULL);
    g_autofree char *flags =
        g_strjoinv(" ", (GStrv)makefile_words(parent->makefile, "AM_MAKEFLAGS"));
    g_auto(GStrv) make_flags = NULL;
    g_shell_parse_argv(flags, NULL, &make_flags, NULL);
    g_auto(GStrv) env = g_strdupv(parent->env);
    g_auto(GStrv) exported = variables_changed(env, makefile_environment(parent->makefile));
    for (char **item = exported; *item; item++) {
        g_auto(GStrv) parts = g_strsplit(*item, "=", 2);
        env = g_environ_setenv(env, parts[0], parts[1] ? parts[1] : "", TRUE);
    }
    Folder folder = {parent->spec,
                     path,
                     prefix,
                     env,
                     make_flags ? (const char *const *)make_flags : parent->make_flags,
                     .depth = parent->depth + 1};
    return add_folder(&folder, error);
}

/* The sources may lie anywhere, and the folder that was named may be one of many in its build. */
static void add_roots(const Folder *folder) {
    for (const char *const *name = WORDS_OF("top_builddir", "top_srcdir"); *name; name++) {
        const char *root = *makefile_words(folder->makefile, *name);
        if (root)
            MESSAGE_APPEND(folder->spec, roots, g_canonicalize_filename(root, folder->path));
    }
}

/* Subfolders come first, unless SUBDIRS gives this folder a place, as ".". */
static bool add_folder(Folder *folder, GError **error) {
    if (folder->depth > DEPTH_LIMIT)
        return fail(error, ERROR_INVALID, "SUBDIRS leads over %d folders deep, to %s", DEPTH_LIMIT,
                    folder->path);
    g_autoptr(Makefile) makefile = read_makefile(folder, error);
    folder->makefile = makefile;
    if (!makefile)
        return false;
    if (!makefile_has_rule(makefile, "check-am")) {
        add_foreign_tests(folder);
        return true;
    }
    if (folder->depth == 0)
        add_roots(folder);
    const char *const *names = makefile_words(makefile, "SUBDIRS");
    for (const char *const *name = names; *name; name++)
        if (!(g_str_equal(*name, ".") ? add_own_tests(folder, error)
                                      : add_subfolder(folder, *name, error)))
            return false;
    return g_strv_contains(names, ".") || add_own_tests(folder, error);
}

bool describe_automake(SuiteSpec *spec, GError **error) {
    const char *build = spec->paths[0];
    spec->lock_file = g_build_filename(build, "Makefile", NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(spec->lock_file, &text, NULL, NULL) || !strstr(text, "\ncheck-am:"))
        return fail(error, ERROR_INVALID,
                    "%s has no Makefile from Automake: name the folder in which configure was run",
                    build);
    g_auto(GStrv) env = build_environment();
    Folder top = {spec, build, "", env, .make_flags = (const char *const[]){NULL}};
    g_autoptr(GStrvBuilder) goals = g_strv_builder_new();
    g_strv_builder_add(goals, "all");
    return make(&top, goals, error) && add_folder(&top, error) &&
           link_wrapped_programs(build, env, error);
}
