/* --cargo: `cargo test` builds the workspace, and shows how it would run the tests.
 *
 * It is given a script in place of its target runner and of rustdoc. The script runs nothing, and
 * writes down its folder, its arguments and its environment. So the tests get exactly what this
 * cargo would give them, including what build scripts and config files add. */
#include "client/suites/cargo_build.h"
#include "client/suites/rust.h"
#include "shared/base/json.h"
#include "shared/os/files.h"

#include <string.h>
#include <unistd.h>

#define COVERAGE_FLAG "-Cinstrument-coverage"
/* For --reuse. Every job adds it, so that all can share one target folder. */
#define RELOCATIONS_FLAG "-Clink-arg=-Wl,--emit-relocs"

/* A record is the folder, the number of arguments, those, the variables, and an empty word. The
 * shell itself would drop a variable such as CARGO_BIN_EXE_my-tool. A build script may ask rustdoc
 * something, and must get an answer. */
static const char recorder[] =
    "#!/bin/sh\n"
    "case ${0##*/}:\" $* \" in\n"
    "record-rustdoc:*' --test '*) set -- \"$COVFARM_RUSTDOC\" \"$@\" ;;\n"
    "record-rustdoc:*) exec \"$COVFARM_RUSTDOC\" \"$@\" ;;\n"
    "esac\n"
    "{ printf '%s\\0' \"$PWD\" $# \"$@\"; cat /proc/$$/environ; printf '\\0'; } "
    ">>\"$COVFARM_RECORDS\"\n";

/* A wrapper, unlike RUSTFLAGS, leaves the flags of the user's config files in force. cargo caps the
 * lints of just those crates that come from a registry or from Git, which need no counters. */
static const char instrumenter[] =
    "#!/bin/sh\n"
    "case \" $* \" in\n"
    "*' --cap-lints allow '* | *instrument-coverage*) ;;\n"
    "*' --crate-name '*) set -- \"$@\" " COVERAGE_FLAG " " RELOCATIONS_FLAG " ;;\n"
    "esac\n"
    "exec ${COVFARM_RUSTC_WRAPPER:+\"$COVFARM_RUSTC_WRAPPER\"} \"$@\"\n";

/* ---- The command ---- */

static bool has_param(const SuiteSpec *spec, const char *const *prefixes) {
    for (size_t i = 0; i < spec->n_params; i++)
        for (const char *const *prefix = prefixes; *prefix; prefix++)
            if (g_str_has_prefix(spec->params[i], *prefix))
                return true;
    return false;
}

static bool flags_have_coverage(void) {
    const char *encoded = g_getenv("CARGO_ENCODED_RUSTFLAGS");
    const char *flags = encoded ? encoded : g_getenv("RUSTFLAGS");
    return flags && strstr(flags, "instrument-coverage");
}

/* Where the workspace's top folder is a package too, cargo would test only that one. */
static bool means_whole_workspace(const SuiteSpec *spec, const json_t *metadata) {
    g_autofree char *here = realpath(spec->paths[0], NULL);
    g_autofree char *manifest = g_build_filename(spec->paths[0], "Cargo.toml", NULL);
    g_autofree char *text = NULL;
    return !has_param(spec, WORDS_OF("-p", "--package", "--workspace")) &&
           g_strcmp0(here, json_text_at(metadata, "workspace_root")) == 0 &&
           g_file_get_contents(manifest, &text, NULL, NULL) &&
           !g_regex_match_simple("^[^#\\n]*default-members\\s*=", text,
                                 G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

/* A script's path stays the same, or build scripts that watch its variable would run again. */
static char *write_script(const char *folder, const char *name, const char *text, GError **error) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    if (g_mkdir_with_parents(folder, 0777) != 0) {
        fail_errno(error, "cannot make the folder %s", folder);
        return NULL;
    }
    return g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0777, error)
               ? g_steal_pointer(&path)
               : NULL;
}

/* Gives a variable a new value, and keeps its old one, or `usual`, as COVFARM_NAME. */
static GStrv replace_program(GStrv env, const char *name, const char *program, const char *usual) {
    g_autofree char *kept = g_strconcat("COVFARM_", name, NULL);
    env = g_environ_setenv(env, kept, g_getenv(name) ? g_getenv(name) : usual, TRUE);
    return g_environ_setenv(env, name, program, TRUE);
}

/* A runner for the host's own triple would win over one for all targets. */
static bool add_runner(const SuiteSpec *spec, const char *runner, GStrvBuilder *command,
                       GError **error) {
    g_autoptr(GStrvBuilder) ask = runner_command(spec, "cargo");
    g_strv_builder_add(ask, "-vV");
    g_autofree char *version = NULL;
    if (!tool_run(ask, (ToolRun){.directory = spec->paths[0], .printed = &version}, error))
        return false;
    const char *line = strstr(version, "\nhost: ");
    const char *triple = line ? line + strlen("\nhost: ") : "";
    g_autofree char *host = g_strndup(triple, strcspn(triple, "\n"));
    json_auto_t *path = json_text(runner);
    g_autofree char *quoted = json_dumps(path, JSON_ENCODE_ANY); /* which is TOML too */
    for (const char *const *target = WORDS_OF("cfg(all())", host); *target && **target; target++) {
        g_autofree char *setting =
            g_strdup_printf("--config=target.'%s'.runner=[%s]", *target, quoted);
        g_strv_builder_add(command, setting);
    }
    return true;
}

typedef struct {
    char *target;   /* the folder that is built in */
    GStrv env;      /* cargo's own */
    char *messages; /* what it printed */
    char *records;
    gsize records_size;
} CargoRun;

static void cargo_run_clear(CargoRun *run) {
    g_free(run->target);
    g_strfreev(run->env);
    g_free(run->messages);
    g_free(run->records);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CargoRun, cargo_run_clear)

/* cargo does not notice a new wrapper, so a build with ours has a folder of its own. */
static bool set_up_build(const json_t *metadata, const char *scripts, CargoRun *run,
                         GError **error) {
    if (flags_have_coverage()) {
        run->target = g_strdup(json_text_at(metadata, "target_directory"));
        return true;
    }
    g_autofree char *wrapper = write_script(scripts, "add-coverage", instrumenter, error);
    if (!wrapper)
        return false;
    run->target = g_strdup(scripts);
    run->env = replace_program(run->env, "RUSTC_WRAPPER", wrapper, "");
    run->env = g_environ_setenv(run->env, "CARGO_TARGET_DIR", scripts, TRUE);
    run->env = g_environ_setenv(run->env, "CARGO_BUILD_BUILD_DIR", scripts, TRUE);
    return true;
}

static bool run_cargo(const SuiteSpec *spec, const json_t *metadata, CargoRun *run,
                      GError **error) {
    g_autofree char *scripts =
        g_build_filename(json_text_at(metadata, "target_directory"), "covfarm", NULL);
    g_autoptr(TemporaryFolder) folder = temporary_folder_new(NULL, error);
    g_autofree char *runner = folder ? write_script(scripts, "record-test", recorder, error) : NULL;
    g_autofree char *rustdoc =
        runner ? write_script(scripts, "record-rustdoc", recorder, error) : NULL;
    if (!rustdoc)
        return false;
    g_autofree char *records = g_build_filename(folder, "records", NULL);
    run->env = g_environ_setenv(build_environment(), "COVFARM_RECORDS", records, TRUE);
    run->env = replace_program(run->env, "RUSTDOC", rustdoc, "rustdoc");
    g_autoptr(GStrvBuilder) command = runner_command(spec, "cargo");
    g_strv_builder_add_many(command, "test", "--message-format=json-render-diagnostics", NULL);
    if (!set_up_build(metadata, scripts, run, error) || !add_runner(spec, runner, command, error))
        return false;
    if (means_whole_workspace(spec, metadata))
        g_strv_builder_add(command, "--workspace");
    runner_add_params(command, spec);
    g_printerr("covfarm: cargo builds in %s, and only names the tests\n", run->target);
    return g_file_set_contents(records, "", 0, error) &&
           tool_run(command, (ToolRun){spec->paths[0], run->env, &run->messages}, error) &&
           g_file_get_contents(records, &run->records, &run->records_size, error);
}

/* ---- The records ---- */

typedef struct {
    const char *folder;
    GStrv argv;
    GStrv env;
} Record;

static void record_clear(Record *record) {
    g_strfreev(record->argv);
    g_strfreev(record->env);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Record, record_clear)

static Record take_record(const char **next, const char *end) {
    const char *folder = take_word(next, end);
    const char *count = take_word(next, end);
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
    const char *word;
    for (guint64 left = count ? g_ascii_strtoull(count, NULL, 10) : 0;
         left > 0 && (word = take_word(next, end)); left--)
        g_strv_builder_add(argv, word);
    g_autoptr(GStrvBuilder) env = g_strv_builder_new();
    while ((word = take_word(next, end)) && *word)
        g_strv_builder_add(env, word);
    return (Record){folder, g_strv_builder_end(argv), g_strv_builder_end(env)};
}

/* rustup and cargo set these for the submitter's machine. A worker has its own. */
static bool is_of_this_machine(const char *variable) {
    for (const char *const *prefix =
             WORDS_OF("PATH=", "CARGO_HOME=", "RUSTUP_HOME=", "SSL_CERT_", "RUST_RECURSION_COUNT=");
         *prefix; prefix++)
        if (g_str_has_prefix(variable, *prefix))
            return true;
    return false;
}

static bool add_harness_argument(DescribedTest *test, const char *argument, GError **error) {
    if (g_str_equal(argument, "--quiet")) /* it would change the listing */
        return true;
    if (!g_strv_contains(WORDS_OF("--ignored", "--include-ignored", "--nocapture", "--no-capture"),
                         argument))
        return fail(error, ERROR_INVALID,
                    "--cargo-arg: cargo would pass '%s' to the tests, but covfarm chooses and "
                    "starts them: use --filter, --filter-out or -j",
                    argument);
    if (test->protocol == PROTOCOL__RUSTDOC_CASES)
        command_add(test, WORDS_OF("--test-args"));
    command_add(test, WORDS_OF(argument));
    return true;
}

static bool set_program_command(DescribedTest *test, GStrv argv, GError **error) {
    command_add(test, WORDS_OF(*argv));
    while (*++argv)
        if (!add_harness_argument(test, *argv, error))
            return false;
    return true;
}

/* A test's own program needs counters too: the crate's generic functions are compiled in it. */
static bool set_rustdoc_command(DescribedTest *test, GStrv argv, GError **error) {
    bool has_coverage = false;
    for (; *argv; argv++) {
        has_coverage |= strstr(*argv, "instrument-coverage") != NULL;
        if (argv[1] && g_str_equal(*argv, "--test-args")) {
            if (!add_harness_argument(test, *++argv, error))
                return false;
        } else if (argv[1] && g_str_equal(*argv, "--error-format")) {
            argv++;
        } else {
            command_add(test, WORDS_OF(*argv));
        }
    }
    command_add(test,
                WORDS_OF("-Cstrip=debuginfo")); /* the programs are kept: 0.5 MB each, not 4 */
    if (!has_coverage)
        command_add(test, WORDS_OF(COVERAGE_FLAG));
    return true;
}

/* Takes a test program out of the build's table. Anything else is rustdoc. */
static bool add_record(SuiteSpec *spec, const Record *record, const CargoRun *run,
                       CargoBuild *build, GError **error) {
    const char *package = g_environ_getenv(record->env, "CARGO_PKG_NAME");
    if (!record->argv[0] || !package)
        return fail(error, ERROR_INVALID, "cannot tell how cargo runs the tests of %s",
                    spec->paths[0]);
    const char *target = g_hash_table_lookup(build->test_names, record->argv[0]);
    g_autofree char *name = g_strconcat(package, target ? target : "/doc", NULL);
    DescribedTest *test = suite_add_test(spec, name);
    test->directory = g_strdup(record->folder);
    g_auto(GStrv) changed = variables_changed(run->env, record->env);
    for (char **variable = changed; *variable; variable++)
        if (!is_of_this_machine(*variable))
            MESSAGE_APPEND(test, env, g_strdup(*variable));
    test->protocol = target ? PROTOCOL__RUST_CASES : PROTOCOL__RUSTDOC_CASES;
    if (!target)
        return set_rustdoc_command(test, record->argv, error);
    g_hash_table_remove(build->test_names, record->argv[0]);
    if (!set_program_command(test, record->argv, error))
        return false;
    rust_add_standard_library(spec, test);
    return true;
}

static bool add_tests(SuiteSpec *spec, const json_t *metadata, const CargoRun *run,
                      GError **error) {
    g_auto(CargoBuild) build = cargo_build_read(run->messages);
    for (const char *next = run->records, *end = next + run->records_size; next < end;) {
        g_auto(Record) record = take_record(&next, end);
        if (!add_record(spec, &record, run, &build, error))
            return false;
    }
    cargo_build_set_folders(&build, json_text_at(metadata, "workspace_root"), run->target, spec);
    return g_hash_table_size(build.test_names) == 0 ||
           fail(error, ERROR_INVALID,
                "cargo did not hand %u test programs to covfarm: remove the runner that its "
                "configuration names for this target",
                g_hash_table_size(build.test_names));
}

bool describe_cargo(SuiteSpec *spec, GError **error) {
    g_autofree char *manifest = g_build_filename(spec->paths[0], "Cargo.toml", NULL);
    if (access(manifest, R_OK) != 0)
        return fail(error, ERROR_INVALID,
                    "%s has no Cargo.toml: name the folder of a package or a workspace",
                    spec->paths[0]);
    if (has_param(spec,
                  WORDS_OF("--target-dir", "--manifest-path", "--message-format", "--no-run")))
        return fail(error, ERROR_INVALID,
                    "--cargo-arg takes none of --manifest-path, --message-format, --no-run and "
                    "--target-dir; CARGO_TARGET_DIR moves the build");
    json_auto_t *metadata = cargo_metadata(spec, spec->paths[0], error);
    g_auto(CargoRun) run = {0};
    return metadata && run_cargo(spec, metadata, &run, error) &&
           add_tests(spec, metadata, &run, error);
}
