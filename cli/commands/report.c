#include "coverage/report/report.h"

#include "cli/commands/commands.h"
#include "cli/options/diff_option.h"
#include "cli/options/report_options.h"
#include "cli/print/report_gates.h"
#include "cli/print/report_outputs.h"
#include "client/claims.h"
#include "client/report_job.h"
#include "coverage/diff/git.h"
#include "coverage/diff/untracked.h"
#include "coverage/report/binaries.h"
#include "coverage/report/checkouts.h"
#include "coverage/report/file_detail.h"
#include "coverage/report/functions.h"
#include "coverage/report/generated.h"
#include "coverage/report/gzip.h"
#include "coverage/report/llvm_cov.h"
#include "coverage/report/narrowing.h"
#include "coverage/report/profile_bundle.h"
#include "shared/os/files.h"

/* ---- Measuring ---- */

static bool open_compressed(ReportJob *job, const char *path, GError **error) {
    g_autoptr(GString) text = gzip_read(path, error);
    if (!text)
        return false;
    json_auto_t *document = json_loadb(text->str, text->len, 0, NULL);
    if (!figures_are_in(document))
        return fail(error, ERROR_INVALID, "%s is not a saved report; unpack any other job", path);
    job->name = g_strdup(path);
    job->figures = figures_from_json(document, error);
    if (!job->figures)
        g_prefix_error(error, "%s: ", path);
    return job->figures != NULL;
}

static bool open_job(const ReportOptions *options, const char *const *names, ReportJob *job,
                     GError **error) {
    /* The earlier job's programs are usually gone, so only --llvm-cov, whose figures must be
     * compared with its own, or a search for them gives up that job's bundle. */
    bool is_earlier = *names == options->compare;
    bool is_for_later = options->binaries || options->per_test;
    JobLookup lookup = {&options->scope, options->access,
                        .needs_profile =
                            options->llvm_cov || options->search || (is_for_later && !is_earlier),
                        .names_binaries = options->binaries != NULL};
    if (!(!names[1] && is_gzip_file(names[0]) ? open_compressed(job, names[0], error)
                                              : report_job_open(job, names, &lookup, error)))
        return false;
    const Subject *subject = job->subject;
    const char *renewed = job->bundle ? options->bundle : options->save;
    bool renews_baseline = !subject && is_earlier && is_same_file(*names, renewed);
    for (; !renews_baseline && *names; names++)
        if (!claim_input(*names, "a job to report on", error))
            return false;
    if (subject && !claim_input(subject->path, "the job's profile", error))
        return false;
    return !job->figures->incomplete || options->allow_incomplete ||
           fail(error, ERROR_FAILED,
                "%s is incomplete%s%s\n  Its figures may be too low; --allow-incomplete reports "
                "them",
                job->name, job->loss ? ": " : "", job->loss ? job->loss : "");
}

/* The first option that needs more of a job than each file's totals and functions, or NULL. */
static const char *option_for_lines(const ReportOptions *options) {
    const struct {
        const char *name;
        bool is_given;
    } needs[] = {
        {"--lcov", options->lcov && !options->llvm_cov},
        {"--html", options->html && !options->llvm_cov},
        {"--bundle", options->bundle},
        {"--cobertura", options->cobertura},
        {"--diff", options->diff},
        {"--never-ran", options->never_ran},
        {"--exclude-marked", options->exclusions.markers},
        {"--exclude-macro", options->exclusions.macros},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(needs); i++)
        if (needs[i].is_given)
            return needs[i].name;
    return NULL;
}

static bool check_job_fits_options(const ReportOptions *options, const ReportJob *job,
                                   GError **error) {
    const char *option = options->html ? "--html" : option_for_lines(options);
    if (!job->subject && !job->bundle && (option || options->lcov))
        return fail(error, ERROR_INVALID,
                    "%s is a saved report, and %s needs a profile or a bundle", job->name,
                    option ? option : "--lcov");
    if (job->bundle && options->per_test)
        return fail(error, ERROR_INVALID, "%s is a bundle, and --per-test needs a profile",
                    job->name);
    return true;
}

static GPtrArray *find_binaries(const ReportOptions *options, const Subject *subject,
                                GError **error) {
    g_autoptr(GPtrArray) binaries =
        options->binaries
            ? binaries_open((const char *const *)options->binaries, error)
            : binaries_find(subject, &options->scope, (const char *const *)options->search, error);
    for (guint i = 0; binaries && i < binaries->len; i++)
        if (!claim_input(binary_facts(binaries->pdata[i])->path, "a program to report on", error))
            return NULL;
    return g_steal_pointer(&binaries);
}

static GBytes *read_index(const char *path, GError **error) {
    if (!path)
        return g_bytes_new(NULL, 0);
    g_autoptr(GBytes) file =
        claim_input(path, "the per-test index", error) ? map_file(path, error) : NULL;
    g_autoptr(TestIndex) index = file ? index_new(file, path, error) : NULL;
    return index ? g_steal_pointer(&file) : NULL;
}

/* llvm-cov must list the sources before it can write anything. Its figures count only for
 * the files that the job counted. */
static LlvmCov *ask_llvm_cov(const ReportOptions *options, const GPtrArray *binaries,
                             ReportJob *job, GError **error) {
    g_autoptr(LlvmCov) cov =
        llvm_cov_new(options->llvm_cov, job->subject->path, binaries, &options->scope, error);
    g_autoptr(Figures) theirs = figures_new("", false);
    if (!cov || !llvm_cov_measure(cov, theirs, error))
        return NULL;
    g_autoptr(GPtrArray) files = figures_list(job->figures);
    for (guint i = 0; i < files->len; i++) {
        FileFigures *file = files->pdata[i];
        const FileFigures *known = g_tree_lookup(theirs->files, file->path);
        if (known)
            file->shares = known->shares;
        else
            g_tree_remove(job->figures->files, file->path);
    }
    return g_steal_pointer(&cov);
}

/* `cov` is NULL for the earlier job of a comparison, of which nothing is written. */
static bool measure_profile(const ReportOptions *options, ReportJob *job, LlvmCov **cov,
                            GError **error) {
    BundlePurpose purpose = BUNDLE_TOTALS_ONLY;
    if (cov && options->bundle)
        purpose = BUNDLE_TO_KEEP;
    else if (options->compare || options->save || option_for_lines(options))
        purpose = BUNDLE_IN_MEMORY;
    g_autoptr(GBytes) index = read_index(cov ? options->per_test : NULL, error);
    g_autoptr(GPtrArray) binaries = index ? find_binaries(options, job->subject, error) : NULL;
    if (binaries)
        job->bundle = profile_bundle(job->subject, binaries, &options->scope, purpose,
                                     bytes_of(index), error);
    if (!job->bundle || !report_job_take_totals(job, error))
        return false;
    if (!options->llvm_cov)
        return true;
    g_autoptr(LlvmCov) asked = ask_llvm_cov(options, binaries, job, error);
    if (!asked)
        return false;
    if (cov)
        *cov = g_steal_pointer(&asked);
    return true;
}

static bool measure(const ReportOptions *options, ReportJob *job, LlvmCov **cov, GError **error) {
    if (!job->subject && !job->bundle)
        return true;
    if (job->bundle && options->llvm_cov)
        return fail(error, ERROR_INVALID, "%s is a bundle, and --llvm-cov needs a profile",
                    job->name);
    if (!(job->subject ? measure_profile(options, job, cov, error)
                       : report_job_take_totals(job, error)))
        return false;
    const Bundle *bundle = job->bundle;
    for (guint i = 0; i < bundle->files->len; i++) {
        const BundleFile *file = &g_array_index(bundle->files, BundleFile, i);
        if (file->has_several_texts && scope_covers(&options->scope, file->path))
            return fail(error, ERROR_INVALID,
                        "%s: the jobs have different texts of %s, whose lines cannot be joined. "
                        "Report on each job alone, or leave the file out with --exclude",
                        job->name, file->path);
    }
    for (guint i = 0; !options->llvm_cov && i < bundle->warnings->len; i++)
        g_printerr("covfarm: warning: %s: %s\n", job->name, (char *)bundle->warnings->pdata[i]);
    figures_attach(job->figures, bundle, job->subject != NULL);
    return !(options->compare || options->save) ||
           narrowing_of(bundle, &job->figures->narrowed_by, error);
}

static bool measure_earlier(const ReportOptions *options, ReportJob *job, const Figures *now,
                            GError **error) {
    if (!measure(options, job, NULL, error))
        return false;
    g_autofree char *move = checkouts_align(job->figures, now);
    if (move)
        g_printerr("covfarm: %s\n", move);
    return true;
}

/* The totals do not depend on the sources, but whatever points at a line does. */
static void warn_of_sources(const ReportOptions *options, const ReportJob *job) {
    guint newer = 0;
    guint absent = 0;
    const char *examples[2] = {NULL, NULL};
    for (guint i = 0; job->bundle && i < job->bundle->files->len; i++) {
        const BundleFile *file = &g_array_index(job->bundle->files, BundleFile, i);
        if (!g_tree_lookup(job->figures->files, file->path))
            continue;
        if (file->is_newer && newer++ == 0)
            examples[0] = file->path;
        if (hash_is_none(&file->text) && absent++ == 0)
            examples[1] = file->path;
    }
    if (newer > 0 && (options->html || option_for_lines(options) || options->lcov))
        g_printerr("covfarm: warning: sources are newer than their programs, so counts may stand "
                   "on the wrong lines (%u in all, the first is %s)\n",
                   newer, examples[0]);
    if (absent > 0 && options->bundle && job->subject)
        g_printerr("covfarm: warning: the bundle lacks the text of sources that are not here (%u "
                   "in all, the first is %s); see --remap\n",
                   absent, examples[1]);
}

/* ---- Choosing the sources ---- */

static bool matches_a_source(const char *pattern, const GPtrArray *files) {
    for (guint i = 0; i < files->len; i++)
        if (path_matches(((const FileFigures *)files->pdata[i])->path, pattern))
            return true;
    return false;
}

static void warn_of_unmatched(const char *option, char *const *patterns, const GPtrArray *files) {
    for (; patterns && *patterns; patterns++)
        if (!matches_a_source(*patterns, files))
            g_printerr("covfarm: warning: %s: no source is under %s. They have paths such as %s\n",
                       option, *patterns, ((const FileFigures *)files->pdata[0])->path);
}

static bool choose_sources(const ReportOptions *options, Figures *figures, GError **error) {
    figures_restrict(figures, &options->scope);
    /* It reads the sources, which is wasted on an output that takes the table's place. */
    bool matters = !options->stdout_is_taken || options->markdown || options->save ||
                   options->annotations || options->html || options->without_generated;
    if (matters && !figures_mark_generated(figures, options->generated, error))
        return false;
    if (options->without_generated)
        figures_drop_generated(figures);
    return !figures->bundle || !exclusions_are_asked(&options->exclusions) ||
           figures_exclude(figures, &options->exclusions, error);
}

/* A pattern that matches nothing is likely a typing error. One of --only must not pass --fail-under
 * unseen; one of --exclude may just be absent from this build. */
static bool choose_checked_sources(const ReportOptions *options, Figures *figures, GError **error) {
    g_autoptr(GPtrArray) files = figures_list(figures);
    if (files->len == 0)
        return fail(error, ERROR_INVALID, "the binaries have no source that the job counted");
    for (char **pattern = options->scope.only; pattern && *pattern; pattern++)
        if (!matches_a_source(*pattern, files))
            return fail(error, ERROR_INVALID,
                        "--only: no source is under %s. They have paths such as %s; see --remap",
                        *pattern, ((const FileFigures *)files->pdata[0])->path);
    warn_of_unmatched("--exclude", options->scope.excluded, files);
    warn_of_unmatched("--generated", options->generated, files);
    return choose_sources(options, figures, error) &&
           (g_tree_nnodes(figures->files) > 0 ||
            fail(error, ERROR_INVALID, "--exclude%s leaves no source",
                 options->without_generated ? "-generated" : ""));
}

/* ---- Findings ---- */

/* Everything that a Report borrows. */
typedef struct {
    Patch *patch;
    ReportJob now;
    ReportJob before;
    LlvmCov *cov;
    JobTests *tests;
    JobTests *earlier_tests;
    Comparison *comparison;
    PatchCoverage *patch_coverage;
    GArray *never_run;
} Findings;

static void findings_clear(Findings *findings) {
    g_clear_pointer(&findings->never_run, g_array_unref);
    patch_coverage_free(findings->patch_coverage);
    comparison_free(findings->comparison);
    job_tests_free(findings->earlier_tests);
    job_tests_free(findings->tests);
    llvm_cov_free(findings->cov);
    report_job_clear(&findings->before);
    report_job_clear(&findings->now);
    g_clear_pointer(&findings->patch, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Findings, findings_clear)

static Patch *read_patch(const char *diff, GError **error) {
    if (diff_names_file(diff) && !claim_input(diff, "the diff", error))
        return NULL;
    g_autofree char *text = diff_read(diff, error);
    Patch *patch = text ? patch_parse(text, error) : NULL;
    if (text && !patch)
        g_prefix_error(error, "--diff %s: ", diff);
    return patch;
}

static bool find_patch_coverage(const ReportOptions *options, Findings *findings, GError **error) {
    g_autofree char *top = git_top();
    bool ends_at_files = !diff_names_file(options->diff) && !strstr(options->diff, "..");
    g_auto(GStrv) untracked = ends_at_files ? git_untracked(top) : NULL;
    PatchQuestion question = {.patch = findings->patch,
                              .top = top,
                              .untracked = untracked,
                              .scope = &options->scope,
                              .figures = findings->now.figures,
                              .tests = findings->tests,
                              .new_tests =
                                  findings->comparison ? findings->comparison->added_tests : NULL};
    findings->patch_coverage = patch_coverage_new(&question, error);
    if (!findings->patch_coverage)
        g_prefix_error(error, "--diff %s: ", options->diff);
    return findings->patch_coverage != NULL;
}

static bool find_comparison(const ReportOptions *options, Findings *findings, GError **error) {
    findings->earlier_tests = job_tests_new(findings->before.bundle, &options->scope, error);
    if (findings->earlier_tests)
        findings->comparison = comparison_new(
            (ComparedJob){findings->before.figures, findings->earlier_tests},
            (ComparedJob){findings->now.figures, findings->tests}, options->allow_narrowed, error);
    return findings->comparison != NULL;
}

/* The functions for --save come last, since a comparison looks at all that are there. */
static bool find_details(const ReportOptions *options, Findings *findings, GError **error) {
    const Figures *now = findings->now.figures;
    if ((options->compare || options->diff) &&
        !(findings->tests = job_tests_new(now->bundle, &options->scope, error)))
        return false;
    g_autoptr(GPtrArray) files = figures_list(now);
    return (!options->compare || find_comparison(options, findings, error)) &&
           (!options->diff || find_patch_coverage(options, findings, error)) &&
           (!options->never_ran || (findings->never_run = functions_never_run(now, error))) &&
           (!options->save || functions_measure(now, files, error));
}

static bool find(const ReportOptions *options, Findings *findings, GError **error) {
    ReportJob *now = &findings->now;
    ReportJob *before = &findings->before;
    const char *earlier[] = {options->compare, NULL};
    if ((options->diff && !(findings->patch = read_patch(options->diff, error))) ||
        !open_job(options, (const char *const *)options->jobs, now, error) ||
        (options->compare && !open_job(options, earlier, before, error)) ||
        !check_job_fits_options(options, now, error) ||
        !measure(options, now, &findings->cov, error) ||
        (options->compare && !measure_earlier(options, before, now->figures, error)) ||
        !choose_checked_sources(options, now->figures, error) ||
        (options->compare && !choose_sources(options, before->figures, error)))
        return false;
    warn_of_sources(options, now);
    return find_details(options, findings, error);
}

ExitCode command_report(int argc, char **argv) {
    g_autoptr(GError) error = NULL;
    g_auto(ReportOptions) options = {0};
    g_auto(Findings) findings = {0};
    if (!report_options_parse(&options, argc, argv, &error) || !find(&options, &findings, &error))
        return report_error(error, EXIT_USAGE);
    g_autofree char *root = figures_root(findings.now.figures);
    Report report = {.now = findings.now.figures,
                     .root = root,
                     .tests = findings.tests,
                     .before = findings.before.figures,
                     .comparison = findings.comparison,
                     .patch = findings.patch_coverage,
                     .never_run = findings.never_run,
                     .depth = options.depth,
                     .with_files = options.with_files,
                     .top = options.top};
    return report_write_outputs(&options, &report, findings.patch, findings.cov, &error)
               ? report_judge(&options, &report)
               : report_error(error, EXIT_USAGE);
}
