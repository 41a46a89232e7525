#include "cli/options/suite_options.h"

#include "cli/options/ctest_options.h"
#include "cli/options/options.h"
#include "client/claims.h"
#include "client/suites/suites.h"
#include "shared/os/files.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

typedef enum {
    SINGLE,
    REPEATED, /* the option may be given several times */
    WORDS,    /* and further paths may follow it */
} Paths;

typedef struct {
    const char *name; /* NULL if the kind of suite has no such option */
    const char *argument;
    const char *help;
} Option;

static const struct {
    Option suite;
    Paths paths;
    Option program;           /* names the suite's runner */
    Option params;            /* is passed on to the runner */
    SuiteDescriber *describe; /* NULL if a worker finds the tests */
} kinds[] = {
    [SUITE_KIND__COMMANDS] = {.suite = {"commands", "FILE",
                                        "Run each line of FILE as a shell command"},
                              .paths = REPEATED},
    [SUITE_KIND__LIT] = {.suite = {"lit", "PATH...", "Run the lit tests under each PATH"},
                         .paths = WORDS,
                         .program = {"lit-program", "PROGRAM",
                                     "The lit to use, such as build/bin/llvm-lit"},
                         .params = {"param", "NAME=VALUE", "Pass a parameter to lit's configs"}},
    [SUITE_KIND__CTEST] = {.suite = {"ctest", "DIR", "Run the tests of the CMake build folder DIR"},
                           .program = {"ctest-program", "PROGRAM", "The ctest to use"}},
    [SUITE_KIND__GTEST] = {.suite = {"gtest", "BINARY...",
                                     "Run each case of these googletest programs"},
                           .paths = WORDS},
    [SUITE_KIND__RUST_TEST] = {.suite = {"rust-test", "BINARY...",
                                         "Run each test of these Rust test programs"},
                               .paths = WORDS,
                               .describe = describe_rust_programs},
    [SUITE_KIND__COMPILE_COMMANDS] = {.suite = {"compile-commands", "FILE",
                                                "Replay the compiles in a compile_commands.json"},
                                      .program = {"compiler", "PROGRAM",
                                                  "The instrumented compiler to replay them with"}},
    [SUITE_KIND__TEST_LIST] = {.suite = {"test-list", "FILE",
                                         "Run the tests that FILE describes, as lines of JSON"},
                               .paths = REPEATED,
                               .describe = describe_test_list},
    [SUITE_KIND__MESON] = {.suite = {"meson", "DIR",
                                     "Build and run the tests of the Meson build folder DIR"},
                           .program = {"meson-program", "PROGRAM", "The meson to use"},
                           .params = {"meson-arg", "ARGUMENT",
                                      "Pass an argument to 'meson test', such as --suite=unit"},
                           .describe = describe_meson},
    [SUITE_KIND__AUTOMAKE] = {.suite = {"automake", "DIR",
                                        "Build and run what 'make check' would in DIR"},
                              .program = {"make-program", "PROGRAM", "The GNU make to use"},
                              .params = {"make-arg", "ARGUMENT",
                                         "Pass an argument to make, such as NAME=VALUE"},
                              .describe = describe_automake},
    [SUITE_KIND__CARGO] = {.suite = {"cargo", "DIR",
                                     "Build with coverage, and run what 'cargo test' would in DIR"},
                           .program = {"cargo-program", "PROGRAM", "The cargo to use"},
                           .params = {"cargo-arg", "ARGUMENT",
                                      "Pass an argument to 'cargo test', such as --all-features"},
                           .describe = describe_cargo},
};

enum {
    KIND_COUNT = G_N_ELEMENTS(kinds)
};

struct SuiteOptions {
    GStrv paths[KIND_COUNT];
    char *programs[KIND_COUNT];
    GStrv params[KIND_COUNT];
    CtestOptions ctest;
};

SuiteOptions *suite_options_new(void) {
    return g_new0(SuiteOptions, 1);
}

void suite_options_free(SuiteOptions *options) {
    if (!options)
        return;
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        g_strfreev(options->paths[kind]);
        g_free(options->programs[kind]);
        g_strfreev(options->params[kind]);
    }
    ctest_options_clear(&options->ctest);
    g_free(options);
}

static void add_entry(GOptionGroup *group, const char *name, int flags, GOptionArg type,
                      void *value, const char *help, const char *argument) {
    const GOptionEntry entries[] = {{name, 0, flags, type, value, help, argument},
                                    G_OPTION_ENTRY_NULL};
    options_add(group, entries);
}

static void add_option(GOptionGroup *group, const Option *option, int flags, GOptionArg type,
                       void *value) {
    if (option->name)
        add_entry(group, option->name, flags, type, value, option->help, option->argument);
}

GOptionGroup *suite_options_group(SuiteOptions *options) {
    GOptionGroup *group =
        g_option_group_new("suite", "The suite:", "Show the options that name a suite", NULL, NULL);
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        add_option(group, &kinds[kind].suite, OPTION_PATH, G_OPTION_ARG_FILENAME_ARRAY,
                   (void *)&options->paths[kind]);
        add_option(group, &kinds[kind].program, OPTION_PATH_IF_SLASH, G_OPTION_ARG_FILENAME,
                   (void *)&options->programs[kind]);
        add_option(group, &kinds[kind].params, 0, G_OPTION_ARG_FILENAME_ARRAY,
                   (void *)&options->params[kind]);
    }
    ctest_options_add(group, &options->ctest);
    return group;
}

const char *suite_kind_of_option(const char *option) {
    for (size_t kind = 0; kind < KIND_COUNT; kind++)
        if (g_str_equal(option, kinds[kind].suite.name) ||
            g_strcmp0(option, kinds[kind].program.name) == 0 ||
            g_strcmp0(option, kinds[kind].params.name) == 0)
            return kinds[kind].suite.name;
    return ctest_options_include(option) ? kinds[SUITE_KIND__CTEST].suite.name : NULL;
}

bool suite_options_given(const SuiteOptions *options) {
    for (size_t kind = 0; kind < KIND_COUNT; kind++)
        if (options->paths[kind])
            return true;
    return false;
}

static bool choose_kind(const SuiteOptions *options, size_t *chosen, GError **error) {
    *chosen = KIND_COUNT;
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        if (options->programs[kind] && !options->paths[kind])
            return fail(error, ERROR_INVALID, "--%s needs --%s", kinds[kind].program.name,
                        kinds[kind].suite.name);
        if (options->paths[kind] && *chosen != KIND_COUNT)
            return fail(error, ERROR_INVALID, "a job has one kind of suite: give --%s or --%s",
                        kinds[*chosen].suite.name, kinds[kind].suite.name);
        if (options->paths[kind])
            *chosen = kind;
    }
    if (*chosen == KIND_COUNT)
        return fail(error, ERROR_INVALID,
                    "name a suite, such as --lit PATH or --commands FILE; see '%s --help'",
                    g_get_prgname());
    if (kinds[*chosen].paths == SINGLE && options->paths[*chosen][1])
        return fail(error, ERROR_INVALID, "give --%s once", kinds[*chosen].suite.name);
    for (size_t kind = 0; kind < KIND_COUNT; kind++)
        if (options->params[kind] && kind != *chosen)
            return fail(error, ERROR_INVALID, "--%s needs --%s", kinds[kind].params.name,
                        kinds[kind].suite.name);
    return true;
}

static bool add_path(SuiteSpec *spec, const char *path, GError **error) {
    bool stream =
        g_str_equal(path, "-") || g_str_has_prefix(path, "/dev/fd/") ||
        g_str_equal(path, "/dev/stdin") ||
        (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR));
    if (spec->kind == SUITE_KIND__TEST_LIST && stream) {
        MESSAGE_APPEND(spec, paths, g_strdup(path));
        return true;
    }
    if (spec->kind != SUITE_KIND__COMMANDS || !stream) {
        MESSAGE_APPEND(spec, paths, g_canonicalize_filename(path, NULL));
        if (!claim_input(path, "the suite", error))
            return false;
        if (spec->kind != SUITE_KIND__COMMANDS || access(path, R_OK) != 0)
            return true;
        g_autoptr(GString) text = read_text(path, error); /* before a farm waits in vain */
        return text != NULL;
    }
    g_auto(GStrv) lines = read_list_file(path, error);
    for (char **line = lines; line && *line; line++)
        MESSAGE_APPEND(spec, commands, g_strdup(*line));
    return lines != NULL;
}

static bool set_program(SuiteSpec *spec, const char *program, GError **error) {
    if (!program || !strchr(program, '/')) {
        spec->program = g_strdup(program ? program : ""); /* for each worker to find on its PATH */
        return true;
    }
    spec->program = g_canonicalize_filename(program, NULL);
    return claim_input(program, "the suite's program", error);
}

SuiteSpec *suite_options_spec(const SuiteOptions *options, char **words, GError **error) {
    size_t kind;
    if (!choose_kind(options, &kind, error))
        return NULL;
    if (words && *words && kinds[kind].paths != WORDS) {
        fail(error, ERROR_INVALID, "unexpected argument '%s'; see '%s --help'", *words,
             g_get_prgname());
        return NULL;
    }
    g_autoptr(SuiteSpec) spec = MESSAGE_NEW(suite_spec);
    spec->kind = (SuiteKind)kind;
    for (char **path = options->paths[kind]; *path; path++)
        if (!add_path(spec, *path, error))
            return NULL;
    for (char **path = words; path && *path; path++)
        if (!add_path(spec, *path, error))
            return NULL;
    for (char **param = options->params[kind]; param && *param; param++)
        MESSAGE_APPEND(spec, params, g_strdup(*param));
    if (!ctest_options_apply(&options->ctest, spec, error))
        return NULL;
    if (!set_program(spec, options->programs[kind], error) ||
        (kinds[kind].describe && !suite_describe(spec, kinds[kind].describe, error)))
        return NULL;
    return g_steal_pointer(&spec);
}

bool suite_spec_check(const SuiteSpec *spec, GError **error) {
    if (spec->kind == SUITE_KIND__TEST_LIST) /* it has been read, perhaps from a pipe */
        return true;
    /* lit maps a path in the build tree to the source tree, so it need not exist: lit judges. */
    for (size_t i = 0; spec->kind != SUITE_KIND__LIT && i < spec->n_paths; i++)
        if (access(spec->paths[i], R_OK) != 0)
            return fail(error, ERROR_INVALID, "--%s: cannot read %s: %s",
                        kinds[spec->kind].suite.name, spec->paths[i], g_strerror(errno));
    g_autofree char *found = *spec->program ? g_find_program_in_path(spec->program) : NULL;
    if (*spec->program && !found && access(spec->program, R_OK) != 0)
        return fail(error, ERROR_INVALID, "--%s: there is no program %s",
                    kinds[spec->kind].program.name, spec->program);
    return true;
}
