#include "cli/options/report_options.h"

#include "cli/options/options.h"
#include "cli/options/project_file.h"
#include "client/claims.h"
#include "client/client.h"
#include "client/outputs.h"
#include "shared/os/files.h"

enum {
    USUAL_TOP = 30
};

static const Usage usage = {
    .arguments = "[PROFILE|SUMMARY|JOB|BUNDLE...]",
    .summary = "Tells what a job covered. It finds a profile's binaries; a bundle needs none.\n"
               "The default job is covfarm.conf's output, or " DEFAULT_PROFILE ".",
    .examples = "  covfarm report mc.profdata --only llvm/lib/MC --files\n"
                "  covfarm report --html coverage --lcov coverage.info --fail-under 80\n"
                "  covfarm report 42 --access client.access --remap /farm/llvm=$HOME/llvm\n"
                "  covfarm report --bundle night.bundle\n"
                "  covfarm report shard-*.bundle --lcov coverage.info\n"
                "  covfarm report --save main.json\n"
                "  covfarm report --compare main.json --markdown comment.md\n",
};

void report_options_clear(ReportOptions *options) {
    g_strfreev(options->jobs);
    g_free(options->compare);
    g_free(options->access);
    g_free(options->llvm_cov);
    g_strfreev(options->binaries);
    g_strfreev(options->search);
    scope_clear(&options->scope);
    g_free(options->per_test);
    g_free(options->html);
    g_free(options->bundle);
    g_free(options->lcov);
    g_free(options->markdown);
    g_free(options->save);
}

static bool parse_limit(ReportOptions *options, const char *text, GError **error) {
    g_auto(GStrv) parts = g_strsplit(text, "=", 2);
    bool named = g_strv_length(parts) == 2;
    const char *number = named ? parts[1] : text;
    char *end;
    double percent = g_ascii_strtod(number, &end);
    bool sound = end > number && (!*end || g_str_equal(end, "%")) && percent >= 0 && percent <= 100;
    for (Measure measure = 0; sound && measure < MEASURES; measure++) {
        if (g_str_equal(named ? parts[0] : "lines", measure_keys[measure])) {
            options->least[measure] = percent;
            return true;
        }
    }
    return fail(error, ERROR_INVALID,
                "--fail-under takes a percentage, alone or after lines=, functions=, regions=, "
                "branches= or mcdc=, not '%s'",
                text);
}

/* They are checked first, since llvm-cov can take minutes. */
static bool check_outputs(ReportOptions *options, GError **error) {
    const char *files[] = {options->lcov, options->markdown, options->save, options->bundle};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        if (g_strcmp0(files[i], "-") == 0) {
            if (options->stdout_is_taken)
                return fail(error, ERROR_INVALID, "- is named for two outputs");
            options->stdout_is_taken = true;
        } else if (files[i] &&
                   (!claim_output(files[i], error) || !check_writable(files[i], error))) {
            return false;
        }
    }
    if (!options->html)
        return true;
    if (!*options->html || g_str_equal(options->html, "-"))
        return fail(error, ERROR_INVALID, "--html takes a folder");
    return claim_output(options->html, error) && check_writable_folder(options->html, error);
}

static void add_source_options(GOptionContext *context, ReportOptions *options) {
    const GOptionEntry entries[] = {
        {"only", 0, OPTION_PATH, G_OPTION_ARG_FILENAME_ARRAY, &options->scope.only,
         "Cover only this folder or file", "DIR"},
        {"exclude", 0, OPTION_PATH, G_OPTION_ARG_FILENAME_ARRAY, &options->scope.excluded,
         "Leave out this folder or file", "DIR"},
        {"remap", 0, OPTION_PATH_AFTER_EQUALS, G_OPTION_ARG_FILENAME_ARRAY, &options->scope.remaps,
         "What the build had under FROM is under TO here", "FROM=TO"},
        {"search", 0, OPTION_PATH, G_OPTION_ARG_FILENAME_ARRAY, &options->search,
         "Look here for binaries that have moved (default: the current folder)", "DIR"},
        {"binary", 0, OPTION_PATH, G_OPTION_ARG_FILENAME_ARRAY, &options->binaries,
         "Report on this program or library, in place of those that the job ran", "FILE"},
        {"llvm-cov", 0, OPTION_PATH_IF_SLASH, G_OPTION_ARG_FILENAME, &options->llvm_cov,
         "Take the figures, lcov and HTML from this llvm-cov", "PROGRAM"},
        {"per-test", 0, OPTION_PATH, G_OPTION_ARG_FILENAME, &options->per_test,
         "Put the profile's per-test index into the bundle that --bundle writes", "FILE"},
        G_OPTION_ENTRY_NULL,
    };
    g_option_context_add_group(context, options_group("sources", "Sources and binaries:",
                                                      "Show the options for sources and binaries",
                                                      entries, NULL));
}

static void add_output_options(GOptionContext *context, ReportOptions *options) {
    const GOptionEntry entries[] = {
        {"depth", 0, 0, G_OPTION_ARG_INT, &options->depth,
         "Levels of folders in the table (default: as many as fit a screen)", "N"},
        {"files", 0, 0, G_OPTION_ARG_NONE, &options->with_files, "List the files too", NULL},
        {"top", 0, 0, G_OPTION_ARG_INT, &options->top,
         "Changed files, and functions, to list (default: 30; 0: all)", "N"},
        {"html", 0, OPTION_PATH, G_OPTION_ARG_FILENAME, &options->html,
         "Write the annotated sources", "DIR"},
        {"lcov", 0, OPTION_PATH, G_OPTION_ARG_FILENAME, &options->lcov, "Write an lcov tracefile",
         "FILE"},
        {"markdown", 0, OPTION_PATH, G_OPTION_ARG_FILENAME, &options->markdown,
         "Write the tables for a pull request", "FILE"},
        {"bundle", 0, OPTION_PATH, G_OPTION_ARG_FILENAME, &options->bundle,
         "Write one file that later reports read without binaries or sources", "FILE"},
        {"save", 0, OPTION_PATH, G_OPTION_ARG_FILENAME, &options->save,
         "Write the figures as JSON, which --compare reads without the binaries", "FILE"},
        G_OPTION_ENTRY_NULL,
    };
    g_option_context_add_group(
        context, options_group("outputs", "The outputs (a FILE may be - for standard output):",
                               "Show the options for outputs", entries, NULL));
}

bool report_options_parse(ReportOptions *options, int argc, char **argv, GError **error) {
    g_auto(GStrv) words = NULL;
    g_auto(GStrv) limits = NULL;
    g_autofree char *usual = NULL;
    options->top = USUAL_TOP;
    const GOptionEntry entries[] = {
        {"compare", 0, OPTION_PATH_UNLESS_NUMBER, G_OPTION_ARG_FILENAME, &options->compare,
         "Tell what gained or lost since that job, bundle or saved report", "FILE|JOB"},
        {"fail-under", 0, 0, G_OPTION_ARG_STRING_ARRAY, &limits,
         "Exit 1 below this share of lines, functions, regions, branches or mcdc",
         "[MEASURE=]PERCENT"},
        {"allow-incomplete", 0, 0, G_OPTION_ARG_NONE, &options->allow_incomplete,
         "Report on a job that lost something", NULL},
        {USUAL_PROFILE_OPTION, 0, OPTION_PATH | G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &usual,
         NULL, "FILE"},
        ACCESS_OPTION(&options->access),
        WORDS_OPTION(&words),
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = options_new(&usage, entries);
    add_source_options(context, options);
    add_output_options(context, options);
    if (!project_file_parse(context, SECTION_FARM | SECTION_REPORT, argc, argv, error))
        return false;
    if (options->per_test && !options->bundle)
        return fail(error, ERROR_INVALID, "--per-test goes with --bundle");
    options->jobs = g_strdupv(words ? words : (char *[]){usual ? usual : DEFAULT_PROFILE, NULL});
    for (char **limit = limits; limit && *limit; limit++)
        if (!parse_limit(options, *limit, error))
            return false;
    return option_within("--depth", options->depth, 0, G_MAXINT, error) &&
           option_within("--top", options->top, 0, G_MAXINT, error) &&
           scope_check(&options->scope, error) && check_outputs(options, error);
}
