#include "worker/doctor/doctor.h"

#include "cli/commands/commands.h"
#include "cli/options/options.h"
#include "cli/options/suite_options.h"
#include "shared/os/cpus.h"

#include <stdio.h>

static const Usage usage = {
    .arguments = "[SUITE | PROGRAM... | DIR...]",
    .summary =
        "Tells whether a build will give coverage, and if not, why. Given a suite, it runs a few\n"
        "of its tests and examines the programs that they reach. Otherwise it examines the named\n"
        "programs, or those under the named folders (default: this one). The exit code is 0 if\n"
        "the build will do, and 2 if not.",
    .examples = "  covfarm doctor --lit build/test/MC\n"
                "  covfarm doctor --commands tests.txt -j 64 --spool /scratch\n"
                "  covfarm doctor build/bin build/lib/libLLVM.so\n",
};

typedef struct {
    GStrv words;
    GStrv programs;
    GStrv modules;
    GStrv excluded;
    char *spool;
    int slots;
} Arguments;

static void arguments_clear(Arguments *arguments) {
    g_strfreev(arguments->words);
    g_strfreev(arguments->programs);
    g_strfreev(arguments->modules);
    g_strfreev(arguments->excluded);
    g_free(arguments->spool);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arguments, arguments_clear)

static bool parse(int argc, char **argv, Arguments *arguments, SuiteOptions *suite,
                  GError **error) {
    const GOptionEntry entries[] = {
        {"program", 0, OPTION_PATH, G_OPTION_ARG_FILENAME_ARRAY, &arguments->programs,
         "Also examine this program, library or folder", "PATH"},
        {"module", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments->modules,
         "Count only the suite's modules that match", "GLOB"},
        {"exclude-module", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments->excluded,
         "Leave out the suite's modules that match", "GLOB"},
        {"spool", 0, OPTION_PATH, G_OPTION_ARG_FILENAME, &arguments->spool,
         "Where the run will keep its spools", "DIR"},
        {"slots", 'j', 0, G_OPTION_ARG_INT, &arguments->slots,
         "How many tests it will run at once (default: the CPUs)", "N"},
        WORDS_OPTION(&arguments->words),
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = options_new(&usage, entries);
    g_option_context_add_group(context, suite_options_group(suite));
    if (!options_parse(context, argc, argv, error))
        return false;
    if ((arguments->modules || arguments->excluded) && !suite_options_given(suite))
        return fail(error, ERROR_INVALID, "--module and --exclude-module need a suite");
    return arguments->slots > 0 || fail(error, ERROR_INVALID, "-j needs a number above 0");
}

static GStrv paths_to_examine(const Arguments *arguments, bool has_suite) {
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    if (arguments->programs)
        g_strv_builder_addv(paths, (const char **)arguments->programs);
    if (!has_suite && arguments->words)
        g_strv_builder_addv(paths, (const char **)arguments->words);
    else if (!has_suite && !arguments->programs)
        g_strv_builder_add(paths, ".");
    return g_strv_builder_end(paths);
}

static ExitCode print_findings(const GPtrArray *findings) {
    static const char *const labels[] = {[SEVERITY__NOTE] = "ok",
                                         [SEVERITY__WARNING] = "warning",
                                         [SEVERITY__LOSS] = "problem",
                                         [SEVERITY__FATAL] = "problem"};
    Severity worst = SEVERITY__NOTE;
    for (guint i = 0; i < findings->len; i++) {
        const Problem *finding = findings->pdata[i];
        bool is_advice = strcmp(finding->kind, DOCTOR_ADVICE) == 0;
        g_print("%-8s %s\n", is_advice ? "advice" : labels[finding->severity], finding->message);
        worst = MAX(worst, finding->severity);
    }
    if (worst >= SEVERITY__LOSS) {
        puts("\nThis build is not ready.");
        return EXIT_USAGE;
    }
    g_print("\nThis build is ready%s.\n", worst == SEVERITY__WARNING ? ", with warnings" : "");
    return EXIT_OK;
}

ExitCode command_doctor(int argc, char **argv) {
    g_autoptr(GError) error = NULL;
    g_auto(Arguments) arguments = {.slots = (int)usable_cpus()};
    g_autoptr(SuiteOptions) options = suite_options_new();
    if (!parse(argc, argv, &arguments, options, &error))
        return report_error(error, EXIT_USAGE);
    g_autoptr(SuiteSpec) suite = NULL;
    if (suite_options_given(options)) {
        suite = suite_options_spec(options, arguments.words, &error);
        if (!suite || !suite_spec_check(suite, &error))
            return report_error(error, EXIT_USAGE);
    }
    CaptureSpec capture = CAPTURE_SPEC__INIT;
    capture.modules = arguments.modules;
    capture.n_modules = arguments.modules ? g_strv_length(arguments.modules) : 0;
    capture.exclude_modules = arguments.excluded;
    capture.n_exclude_modules = arguments.excluded ? g_strv_length(arguments.excluded) : 0;
    g_auto(GStrv) paths = paths_to_examine(&arguments, suite != NULL);
    g_autofree char *spool =
        arguments.spool ? g_canonicalize_filename(arguments.spool, NULL) : NULL;
    g_autoptr(GPtrArray) findings =
        doctor_examine(&(DoctorRequest){.suite = suite,
                                        .capture = &capture,
                                        .paths = (const char *const *)paths,
                                        .spool_parent = spool,
                                        .slots = (unsigned)arguments.slots});
    return print_findings(findings);
}
