#include "coverage/report/report.h"

#include "cli/commands/commands.h"
#include "cli/options/report_options.h"
#include "client/claims.h"
#include "client/report_job.h"
#include "coverage/report/binaries.h"
#include "coverage/report/comparison.h"
#include "coverage/report/functions.h"
#include "coverage/report/llvm_cov.h"
#include "shared/job/summary_keys.h"
#include "shared/os/files.h"
#include "shared/os/paths.h"

/* ---- Measuring ---- */

static bool open_job(const ReportOptions *options, const char *name, ReportJob *job,
                     GError **error) {
    if (!report_job_open(job, name, options->access, error))
        return false;
    const Subject *subject = job->subject;
    bool renews_baseline =
        !subject && name == options->compare && is_same_file(name, options->save);
    if ((!renews_baseline && !claim_input(name, "a job to report on", error)) ||
        (subject && !claim_input(subject->path, "the job's profile", error)))
        return false;
    const char *loss = subject ? subject_first_loss(subject) : NULL;
    return !job->figures->incomplete || options->allow_incomplete ||
           fail(error, ERROR_FAILED,
                "%s is incomplete%s%s\n  Its figures may be too low; --allow-incomplete reports "
                "them",
                subject ? subject->name : name, loss ? ": " : "", loss ? loss : "");
}

/* The profile has no counts for what --only-source left out, so that must not look unreached. */
static void keep_counted_sources(const ReportOptions *options, ReportJob *job) {
    const json_t *folders = json_object_get(job->subject->summary, SUMMARY_ONLY_SOURCES);
    g_auto(Scope) counted = {.only = g_new0(char *, json_array_size(folders) + 1)};
    for (size_t i = 0; json_is_string(json_array_get(folders, i)); i++)
        counted.only[i] =
            scope_local_path(&options->scope, json_string_value(json_array_get(folders, i)));
    if (*counted.only)
        figures_restrict(job->figures, &counted);
}

static bool claim_binaries(const GPtrArray *binaries, GError **error) {
    for (guint i = 0; i < binaries->len; i++)
        if (!claim_input(binary_facts(binaries->pdata[i])->path, "a program to report on", error))
            return false;
    return true;
}

static LlvmCov *measure(const ReportOptions *options, ReportJob *job, GError **error) {
    const Scope *scope = &options->scope;
    const char *const *named = (const char *const *)options->binaries;
    g_autoptr(GPtrArray) binaries =
        named ? binaries_open(named, error)
              : binaries_find(job->subject, scope, (const char *const *)options->search, error);
    g_autoptr(LlvmCov) cov =
        binaries && claim_binaries(binaries, error)
            ? llvm_cov_new(options->llvm_cov, job->subject->path, binaries, scope, error)
            : NULL;
    if (!cov || !llvm_cov_measure(cov, job->figures, error))
        return NULL;
    keep_counted_sources(options, job);
    if ((options->compare || options->save) &&
        !functions_measure(job->subject, binaries, scope, job->figures, error))
        return NULL;
    return g_steal_pointer(&cov);
}

static bool measure_earlier(const ReportOptions *options, ReportJob *job, const Figures *now,
                            GError **error) {
    g_autoptr(LlvmCov) cov = job->subject ? measure(options, job, error) : NULL;
    if (job->subject && !cov)
        return false;
    g_autofree char *move = comparison_align(job->figures, now);
    if (move)
        g_printerr("covfarm: %s\n", move);
    figures_restrict(job->figures, &options->scope);
    return true;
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
    const LlvmCov *cov; /* NULL for a saved report */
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
    return llvm_cov_write_lcov(findings->cov, findings->report.now, out, error);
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

static bool write_outputs(const ReportOptions *options, const LlvmCov *cov, const Figures *now,
                          const Figures *before, GError **error) {
    g_autoptr(GArray) files = before ? comparison_of_files(before, now) : NULL;
    g_autoptr(GArray) functions = before ? comparison_of_functions(before, now) : NULL;
    Findings findings = {
        {now, before, files, functions, options->depth, options->with_files, options->top}, cov};
    const char *table = options->stdout_is_taken ? NULL : "-";
    return write_output(&findings, as_text, table, error) &&
           write_output(&findings, as_markdown, options->markdown, error) &&
           write_output(&findings, as_json, options->save, error) &&
           write_output(&findings, as_lcov, options->lcov, error) &&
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
    if (!open_job(options, options->job, now, error) ||
        (options->compare && !open_job(options, options->compare, &before, error)))
        return false;
    if (!now->subject && (options->html || options->lcov))
        return fail(error, ERROR_INVALID,
                    "%s is a saved report, and --html and --lcov need a profile", options->job);
    g_autoptr(LlvmCov) cov = now->subject ? measure(options, now, error) : NULL;
    return (cov || !now->subject) &&
           (!options->compare || measure_earlier(options, &before, now->figures, error)) &&
           apply_scope(&options->scope, now->figures, error) &&
           write_outputs(options, cov, now->figures, before.figures, error);
}

ExitCode command_report(int argc, char **argv) {
    g_autoptr(GError) error = NULL;
    g_auto(ReportOptions) options = {0};
    g_auto(ReportJob) job = {0};
    if (!report_options_parse(&options, argc, argv, &error) || !report(&options, &job, &error))
        return report_error(error, EXIT_USAGE);
    return judge(&options, job.figures);
}
