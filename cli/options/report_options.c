#include "cli/options/report_options.h"

#include "cli/options/options.h"
#include "cli/options/project_file.h"
#include "client/claims.h"
#include "client/client.h"
#include "client/outputs.h"
#include "coverage/report/gzip.h"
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
                "  covfarm report --diff main... --fail-under patch=80 --markdown comment.md\n"
                "  covfarm report tuesday.bundle --compare monday.bundle --fail-on-drop 0.1\n"
                "  covfarm report --exclude '*/third-party' --exclude-macro assert --never-ran\n",
};

void report_options_clear(ReportOptions *options) {
    g_strfreev(options->jobs);
    g_free(options->compare);
    g_free(options->diff);
    g_free(options->access);
    g_free(options->llvm_cov);
    g_strfreev(options->binaries);
    g_strfreev(options->search);
    scope_clear(&options->scope);
    g_strfreev(options->generated);
    g_strfreev(options->exclusions.macros);
    g_free(options->per_test);
    g_free(options->cobertura);
    g_free(options->annotations);
    g_free(options->html);
    g_free(options->bundle);
    g_free(options->lcov);
    g_free(options->markdown);
    g_free(options->save);
}

static bool parse_percent(const char *text, double *percent) {
    char *end;
    *percent = g_ascii_strtod(text, &end);
    return end > text && (!*end || g_str_equal(end, "%")) && *percent >= 0 && *percent <= 100;
}

static bool parse_limit(ReportOptions *options, const char *text, GError **error) {
    g_auto(GStrv) parts = g_strsplit(text, "=", 2);
    bool named = g_strv_length(parts) == 2;
    double percent;
    bool sound = parse_percent(named ? parts[1] : text, &percent);
    if (sound && named && g_str_equal(parts[0], "patch")) {
        options->least_of_patch = percent;
        return options->diff || fail(error, ERROR_INVALID, "--fail-under patch= goes with --diff");
    }
    for (Measure measure = 0; sound && measure < MEASURES; measure++) {
        if (g_str_equal(named ? parts[0] : "lines", measure_keys[measure])) {
            options->least[measure] = percent;
            return true;
        }
    }
    return fail(error, ERROR_INVALID,
                "--fail-under takes a percentage, alone or after lines=, functions=, regions=, "
                "branches=, mcdc= or patch=, not '%s'",
                text);
}

static bool parse_drop(ReportOptions *options, const char *text, GError **error) {
    options->has_most_drop = text != NULL;
    if (text && !parse_percent(text, &options->most_drop))
        return fail(error, ERROR_INVALID, "--fail-on-drop takes points from 0 to 100, not '%s'",
                    text);
    return !text || options->compare ||
           fail(error, ERROR_INVALID, "--fail-on-drop goes with --compare");
}

static bool check_exclusions(const ReportOptions *options, GError **error) {
    for (char **macro = options->exclusions.macros; macro && *macro; macro++)
        if (!g_regex_match_simple("^[A-Za-z_]\\w*$", *macro, G_REGEX_RAW, 0))
            return fail(error, ERROR_INVALID, "--exclude-macro takes one macro's name, not '%s'",
                        *macro);
    return !exclusions_are_asked(&options->exclusions) || !options->llvm_cov ||
           fail(error, ERROR_INVALID, "--llvm-cov cannot leave out markers or macros");
}

static bool check_combination(const ReportOptions *options, GError **error) {
    if (options->per_test && !options->bundle && !options->diff && !options->compare &&
        (!options->html || options->llvm_cov))
        return fail(error, ERROR_INVALID,
                    "--per-test goes with --bundle, --html, --diff or --compare");
    if (options->annotations && !options->diff && !options->compare)
        return fail(error, ERROR_INVALID, "--annotations goes with --diff or --compare");
    if (options->bundle && is_gzip_name(options->bundle))
        return fail(error, ERROR_INVALID, "a bundle is compressed already; name it without .gz");
    return check_exclusions(options, error);
}

/* They are checked first, since llvm-cov can take minutes. */
static bool check_outputs(ReportOptions *options, GError **error) {
    const char *files[] = {options->lcov,   options->markdown,  options->save,
                           options->bundle, options->cobertura, options->annotations};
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
         "Cover only this folder, file or glob", "PATH"},
        {"exclude", 0, OPTION_PATH, G_OPTION_ARG_FILENAME_ARRAY, &options->scope.excluded,
         "Leave out this folder, file or glob", "PATH"},
        {"generated", 0, OPTION_PATH, G_OPTION_ARG_FILENAME_ARRAY, &options->generated,
         "Show these as generated, besides the sources that say so", "PATH"},
        {"exclude-generated", 0, 0, G_OPTION_ARG_NONE, &options->without_generated,
         "Leave out the generated sources", NULL},
        {"exclude-marked", 0, 0, G_OPTION_ARG_NONE, &options->exclusions.markers,
         "Leave out what LCOV_EXCL_* comments mark", NULL},
        {"exclude-macro", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options->exclusions.macros,
         "Leave out the uses of this macro, such as llvm_unreachable", "NAME"},
        {"remap", 0, OPTION_PATH_AFTER_EQUALS, G_OPTION_ARG_FILENAME_ARRAY, &options->scope.remaps,
         "What the build had under FROM is under TO here", "FROM=TO"},
        {"search", 0, OPTION_PATH, G_OPTION_ARG_FILENAME_ARRAY, &options->search,
         "Look here for binaries that have moved (default: the current folder)", "DIR"},
        {"binary", 0, OPTION_PATH, G_OPTION_ARG_FILENAME_ARRAY, &options->binaries,
         "Report on this program or library, in place of those that the job ran", "FILE"},
        {"llvm-cov", 0, OPTION_PATH_IF_SLASH, G_OPTION_ARG_FILENAME, &options->llvm_cov,
         "Take the figures, lcov and HTML from this llvm-cov", "PROGRAM"},
        {"per-test", 0, OPTION_PATH, G_OPTION_ARG_FILENAME, &options->per_test,
         "The profile's per-test index, for --bundle, --html, --diff and --compare", "FILE"},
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
        {"never-ran", 0, 0, G_OPTION_ARG_NONE, &options->never_ran,
         "List the largest functions that never ran", NULL},
        {"top", 0, 0, G_OPTION_ARG_INT, &options->top,
         "Rows in each list of lines, files or functions (default: 30; 0: all)", "N"},
        {"html", 0, OPTION_PATH, G_OPTION_ARG_FILENAME, &options->html,
         "Write the coverage browser, which opens at DIR/index.html", "DIR"},
        {"lcov", 0, OPTION_PATH, G_OPTION_ARG_FILENAME, &options->lcov, "Write an lcov tracefile",
         "FILE"},
        {"cobertura", 0, OPTION_PATH, G_OPTION_ARG_FILENAME, &options->cobertura,
         "Write Cobertura's XML", "FILE"},
        {"annotations", 0, OPTION_PATH, G_OPTION_ARG_FILENAME, &options->annotations,
         "Write GitHub's annotations for the missed and lost lines", "FILE"},
        {"markdown", 0, OPTION_PATH, G_OPTION_ARG_FILENAME, &options->markdown,
         "Write the report as a pull request's comment", "FILE"},
        {"bundle", 0, OPTION_PATH, G_OPTION_ARG_FILENAME, &options->bundle,
         "Write one file that later reports read without binaries or sources", "FILE"},
        {"save", 0, OPTION_PATH, G_OPTION_ARG_FILENAME, &options->save,
         "Write the figures as JSON, which --compare reads without the binaries", "FILE"},
        G_OPTION_ENTRY_NULL,
    };
    g_option_context_add_group(
        context, options_group("outputs",
                               "The outputs (a FILE may be - for standard output, or end in .gz):",
                               "Show the options for outputs", entries, NULL));
}

bool report_options_parse(ReportOptions *options, int argc, char **argv, GError **error) {
    g_auto(GStrv) words = NULL;
    g_auto(GStrv) limits = NULL;
    g_autofree char *usual = NULL;
    g_autofree char *drop = NULL;
    options->top = USUAL_TOP;
    const GOptionEntry entries[] = {
        {"diff", 0, 0, G_OPTION_ARG_FILENAME, &options->diff,
         "Tell what ran of 'git diff REV', or of a unified diff (- is standard input)", "REV|FILE"},
        {"compare", 0, OPTION_PATH_UNLESS_NUMBER, G_OPTION_ARG_FILENAME, &options->compare,
         "Tell what gained or lost since that job, bundle or saved report", "FILE|JOB"},
        {"fail-under", 0, 0, G_OPTION_ARG_STRING_ARRAY, &limits,
         "Exit 1 below this share of lines, functions, regions, branches, mcdc or patch",
         "[MEASURE=]PERCENT"},
        {"fail-on-drop", 0, 0, G_OPTION_ARG_STRING, &drop,
         "Exit 1 if the share of lines fell by more than this since --compare", "POINTS"},
        {"allow-narrowed", 0, 0, G_OPTION_ARG_NONE, &options->allow_narrowed,
         "Compare jobs as they are, though other options chose their tests or code", NULL},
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
    options->jobs = g_strdupv(words ? words : (char *[]){usual ? usual : DEFAULT_PROFILE, NULL});
    for (char **limit = limits; limit && *limit; limit++)
        if (!parse_limit(options, *limit, error))
            return false;
    return parse_drop(options, drop, error) && check_combination(options, error) &&
           option_within("--depth", options->depth, 0, G_MAXINT, error) &&
           option_within("--top", options->top, 0, G_MAXINT, error) &&
           scope_check(&options->scope, error) && check_outputs(options, error);
}
