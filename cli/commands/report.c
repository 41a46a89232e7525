#include "coverage/report/report.h"

#include "cli/commands/commands.h"
#include "cli/options/report_options.h"
#include "client/claims.h"
#include "client/report_job.h"
#include "coverage/report/binaries.h"
#include "coverage/report/comparison.h"
#include "coverage/report/functions.h"
#include "coverage/report/lcov.h"
#include "coverage/report/llvm_cov.h"
#include "coverage/report/profile_bundle.h"
#include "shared/os/files.h"
#include "shared/os/paths.h"

/* ---- Measuring ---- */

static bool open_job(const ReportOptions *options, const char *const *names, ReportJob *job,
                     GError **error) {
    if (!report_job_open(job, names, &options->scope, options->access, error))
        return false;
    const Subject *subject = job->subject;
    const char *renewed = job->bundle ? options->bundle : options->save;
    bool renews_baseline = !subject && *names == options->compare && is_same_file(*names, renewed);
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

static bool check_job_fits_options(const ReportOptions *options, const ReportJob *job,
                                   GError **error) {
    if (!job->subject && !job->bundle && (options->html || options->lcov || options->bundle))
        return fail(error, ERROR_INVALID,
                    "%s is a saved report, and --html, --lcov and --bundle need a profile",
                    job->name);
    if (job->bundle && (options->html || options->per_test))
        return fail(error, ERROR_INVALID, "%s is a bundle, and %s needs a profile", job->name,
                    options->html ? "--html" : "--per-test");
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

/* llvm-cov must list the sources before it can write anything. Its figures count only with
 * --llvm-cov, and only for the files that the job counted. */
static LlvmCov *ask_llvm_cov(const ReportOptions *options, const GPtrArray *binaries,
                             ReportJob *job, GError **error) {
    g_autoptr(LlvmCov) cov =
        llvm_cov_new(options->llvm_cov, job->subject->path, binaries, &options->scope, error);
    g_autoptr(Figures) theirs = figures_new("", false);
    if (!cov || !llvm_cov_measure(cov, theirs, error))
        return NULL;
    g_autoptr(GPtrArray) files = figures_list(job->figures);
    for (guint i = 0; options->llvm_cov && i < files->len; i++) {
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
    else if (options->compare || options->save || (options->lcov && !options->llvm_cov))
        purpose = BUNDLE_IN_MEMORY;
    g_autoptr(GBytes) index = read_index(cov ? options->per_test : NULL, error);
    g_autoptr(GPtrArray) binaries = index ? find_binaries(options, job->subject, error) : NULL;
    if (binaries)
        job->bundle = profile_bundle(job->subject, binaries, &options->scope, purpose,
                                     bytes_of(index), error);
    if (!job->bundle || !report_job_take_totals(job, error))
        return false;
    if (!options->llvm_cov && !(cov && options->html))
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
    return !(options->compare || options->save) || functions_measure(bundle, job->figures, error);
}

static bool measure_earlier(const ReportOptions *options, ReportJob *job, const Figures *now,
                            GError **error) {
    if (!measure(options, job, NULL, error))
        return false;
    g_autofree char *move = comparison_align(job->figures, now);
    if (move)
        g_printerr("covfarm: %s\n", move);
    figures_restrict(job->figures, &options->scope);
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
    if (newer > 0 && (options->lcov || options->html || options->bundle))
        g_printerr("covfarm: warning: sources are newer than their programs, so counts may stand "
                   "on the wrong lines (%u in all, the first is %s)\n",
                   newer, examples[0]);
    if (absent > 0 && options->bundle && job->subject)
        g_printerr("covfarm: warning: the bundle lacks the text of sources that are not here (%u "
                   "in all, the first is %s); see --remap\n",
                   absent, examples[1]);
}

static bool holds_any(const char *folder, const GPtrArray *files) {
    for (guint i = 0; i < files->len; i++)
        if (path_lies_in_any(((const FileFigures *)files->pdata[i])->path,
                             (const char *[]){folder, NULL}))
            return true;
    return false;
}

/* A folder that matches nothing is likely a typing error. One of --only must not pass --fail-under
 * unseen; one of --exclude may just be absent from this build. */
static bool apply_scope(const Scope *scope, Figures *figures, GError **error) {
    g_autoptr(GPtrArray) files = figures_list(figures);
    if (files->len == 0)
        return fail(error, ERROR_INVALID, "the binaries have no source that the job counted");
    const char *example = ((const FileFigures *)files->pdata[0])->path;
    for (char **folder = scope->only; folder && *folder; folder++)
        if (!holds_any(*folder, files))
            return fail(error, ERROR_INVALID,
                        "--only: no source is under %s. They have paths such as %s; see --remap",
                        *folder, example);
    for (char **folder = scope->excluded; folder && *folder; folder++)
        if (!holds_any(*folder, files))
            g_printerr(
                "covfarm: warning: --exclude: no source is under %s. They have paths such as %s\n",
                *folder, example);
    figures_restrict(figures, scope);
    return g_tree_nnodes(figures->files) > 0 ||
           fail(error, ERROR_INVALID, "--exclude leaves no source");
}

/* ---- Writing ---- */

typedef struct {
    Report report;
    const Bundle *bundle; /* NULL for a saved report */
    const LlvmCov *cov;   /* NULL without --llvm-cov */
} Findings;

typedef bool Format(const Findings *findings, FILE *out, GError **error);

static bool as_text(const Findings *findings, FILE *out, GError **error G_GNUC_UNUSED) {
    report_write(&findings->report, &(Page){out, PAGE_TEXT});
    return true;
}

static bool as_markdown(const Findings *findings, FILE *out, GError **error G_GNUC_UNUSED) {
    report_write(&findings->report, &(Page){out, PAGE_MARKDOWN});
    return true;
}

static bool as_json(const Findings *findings, FILE *out, GError **error G_GNUC_UNUSED) {
    json_auto_t *saved = figures_to_json(findings->report.now);
    json_dumpf(saved, out, JSON_COMPACT | JSON_SORT_KEYS);
    fputc('\n', out);
    return true;
}

static bool as_lcov(const Findings *findings, FILE *out, GError **error) {
    return findings->cov ? llvm_cov_write_lcov(findings->cov, findings->report.now, out, error)
                         : lcov_write(findings->bundle, findings->report.now, out, error);
}

static bool as_bundle(const Findings *findings, FILE *out, GError **error G_GNUC_UNUSED) {
    g_autoptr(GPtrArray) blocks = bundle_blocks(findings->bundle);
    blocks_write(blocks, out);
    return true;
}

static bool write_output(const Findings *findings, Format *format, const char *path,
                         GError **error) {
    if (!path)
        return true;
    if (g_str_equal(path, "-"))
        return format(findings, stdout, error) &&
               ((fflush(stdout) == 0 && !ferror(stdout)) ||
                fail_errno(error, "cannot write to standard output"));
    g_autoptr(AtomicFile) file = atomic_file_open(path, error);
    return file && format(findings, atomic_file_stream(file), error) &&
           atomic_file_commit(file, false, error);
}

static bool write_outputs(const ReportOptions *options, const LlvmCov *cov, const ReportJob *job,
                          const Figures *before, GError **error) {
    const Figures *now = job->figures;
    g_autoptr(GArray) files = before ? comparison_of_files(before, now) : NULL;
    g_autoptr(GArray) functions = before ? comparison_of_functions(before, now) : NULL;
    Findings findings = {
        {now, before, files, functions, options->depth, options->with_files, options->top},
        job->bundle,
        options->llvm_cov ? cov : NULL};
    const char *table = options->stdout_is_taken ? NULL : "-";
    return write_output(&findings, as_text, table, error) &&
           write_output(&findings, as_markdown, options->markdown, error) &&
           write_output(&findings, as_json, options->save, error) &&
           write_output(&findings, as_lcov, options->lcov, error) &&
           write_output(&findings, as_bundle, options->bundle, error) &&
           (!options->html || llvm_cov_write_html(cov, now, options->html, error));
}

static ExitCode judge(const ReportOptions *options, const Figures *figures) {
    Shares total = figures_total(figures);
    ExitCode code = EXIT_OK;
    for (Measure each = 0; each < MEASURES; each++) {
        Share share = total.of[each];
        if (share_percent(share) + 1e-9 >= options->least[each]) /* 29/100 is just under 29% */
            continue;
        g_printerr("covfarm: %s: %" G_GUINT64_FORMAT " of %" G_GUINT64_FORMAT
                   " are covered (%.2f%%), which is under %g%%\n",
                   measure_keys[each], share.covered, share.count, share_percent(share),
                   options->least[each]);
        code = EXIT_TESTS_FAILED;
    }
    return code;
}

static bool report(const ReportOptions *options, ReportJob *now, GError **error) {
    g_auto(ReportJob) before = {0};
    g_autoptr(LlvmCov) cov = NULL;
    const char *earlier[] = {options->compare, NULL};
    if (!open_job(options, (const char *const *)options->jobs, now, error) ||
        (options->compare && !open_job(options, earlier, &before, error)) ||
        !check_job_fits_options(options, now, error) || !measure(options, now, &cov, error) ||
        (options->compare && !measure_earlier(options, &before, now->figures, error)) ||
        !apply_scope(&options->scope, now->figures, error))
        return false;
    warn_of_sources(options, now);
    return write_outputs(options, cov, now, before.figures, error);
}

ExitCode command_report(int argc, char **argv) {
    g_autoptr(GError) error = NULL;
    g_auto(ReportOptions) options = {0};
    g_auto(ReportJob) job = {0};
    if (!report_options_parse(&options, argc, argv, &error) || !report(&options, &job, &error))
        return report_error(error, EXIT_USAGE);
    return judge(&options, job.figures);
}
