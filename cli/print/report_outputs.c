#include "cli/print/report_outputs.h"

#include "coverage/diff/git.h"
#include "coverage/report/annotations.h"
#include "coverage/report/cobertura.h"
#include "coverage/report/file_detail.h"
#include "coverage/report/gzip.h"
#include "coverage/report/lcov.h"
#include "coverage/site/static_site.h"
#include "shared/os/files.h"
#include "shared/os/paths.h"

typedef struct {
    const Report *report;
    const LlvmCov *cov; /* NULL without --llvm-cov */
} Findings;

typedef bool Format(const Findings *findings, FILE *out, GError **error);

static bool holds_a_source(const char *folder, const Figures *figures) {
    for (GTreeNode *node = g_tree_node_first(figures->files); node; node = g_tree_node_next(node))
        if (path_is_within(g_tree_node_key(node), folder))
            return true;
    return false;
}

/* CI systems know a file by its path in the repository. */
static char *repository_root(const Report *report) {
    if (report->patch && holds_a_source(report->patch->root, report->now))
        return g_strdup(report->patch->root);
    g_autofree char *top = git_top();
    return g_canonicalize_filename(holds_a_source(top, report->now) ? top : report->root, NULL);
}

static bool as_text(const Findings *findings, FILE *out, GError **error G_GNUC_UNUSED) {
    report_write_text(findings->report, out);
    return true;
}

static bool as_markdown(const Findings *findings, FILE *out, GError **error) {
    return report_write_markdown(findings->report, out, error);
}

static bool as_json(const Findings *findings, FILE *out, GError **error G_GNUC_UNUSED) {
    const Report *report = findings->report;
    json_auto_t *saved = figures_to_json(report->now);
    if (report->patch)
        json_object_set_new(saved, "patch", patch_coverage_to_json(report->patch));
    if (report->comparison)
        json_object_set_new(saved, "comparison", comparison_to_json(report->comparison));
    if (report->never_run)
        json_object_set_new(saved, "never_ran", places_to_json(report->never_run));
    json_dumpf(saved, out, JSON_COMPACT | JSON_SORT_KEYS);
    fputc('\n', out);
    return true;
}

static bool as_lcov(const Findings *findings, FILE *out, GError **error) {
    const Figures *figures = findings->report->now;
    return findings->cov ? llvm_cov_write_lcov(findings->cov, figures, out, error)
                         : lcov_write(figures, out, error);
}

static bool as_cobertura(const Findings *findings, FILE *out, GError **error) {
    g_autofree char *root = repository_root(findings->report);
    return cobertura_write(findings->report->now, root, out, error);
}

static bool as_annotations(const Findings *findings, FILE *out, GError **error G_GNUC_UNUSED) {
    g_autofree char *root = repository_root(findings->report);
    annotations_write(findings->report, root, out);
    return true;
}

static bool as_bundle(const Findings *findings, FILE *out, GError **error G_GNUC_UNUSED) {
    g_autoptr(GPtrArray) blocks = bundle_blocks(findings->report->now->bundle);
    blocks_write(blocks, out);
    return true;
}

static bool write_compressed(const Findings *findings, Format *format, FILE *out, GError **error) {
    FILE *stream = gzip_stream(out, error);
    if (!stream)
        return false;
    bool written = format(findings, stream, error);
    bool closed = fclose(stream) == 0;
    return written && (closed || fail_errno(error, "cannot compress"));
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
    return file &&
           (is_gzip_name(path) ? write_compressed(findings, format, atomic_file_stream(file), error)
                               : format(findings, atomic_file_stream(file), error)) &&
           atomic_file_commit(file, false, error);
}

/* ---- Pages ---- */

/* A bundle's counts are worth a look without its texts. A profile without any source is more likely
 * a mistake. */
static bool check_sources(const Figures *figures, GError **error) {
    g_autoptr(GPtrArray) files = figures_list(figures);
    const char *example = NULL;
    guint missing = 0;
    for (guint i = 0; i < files->len; i++) {
        const FileFigures *file = files->pdata[i];
        if (bundle_has_text(figures->bundle, file->stored))
            continue;
        g_autoptr(GBytes) text = NULL;
        if (!file_text(figures, file, &text, error))
            return false;
        if (!text && missing++ == 0)
            example = file->path;
    }
    if (missing == files->len && figures->has_local_sources)
        return fail(error, ERROR_INVALID,
                    "--html needs the sources, and none is here, not even %s; say where they are "
                    "with --remap FROM=TO",
                    example);
    if (missing > 0)
        g_printerr("covfarm: warning: %u of %u sources are not here, so the pages lack their text, "
                   "such as %s; see --remap\n",
                   missing, files->len, example);
    return true;
}

static bool write_site(const ReportOptions *options, const Report *report, const Patch *patch,
                       GError **error) {
    g_autoptr(JobTests) tests = job_tests_new(report->now->bundle, &options->scope, error);
    SiteSubject subject = {.now = report->now,
                           .tests = tests,
                           .before = report->before,
                           .comparison = report->comparison,
                           .patch = patch,
                           .patch_coverage = report->patch};
    return tests && static_site_write(&subject, options->html, error);
}

static bool write_pages(const ReportOptions *options, const Report *report, const Patch *patch,
                        const LlvmCov *cov, GError **error) {
    if (!options->html)
        return true;
    if (!check_sources(report->now, error))
        return false;
    if (!cov)
        return write_site(options, report, patch, error);
    if (!llvm_cov_write_html(cov, report->now, options->html, error))
        return false;
    static_site_remove(options->html);
    return true;
}

bool report_write_outputs(const ReportOptions *options, const Report *report, const Patch *patch,
                          const LlvmCov *cov, GError **error) {
    Findings findings = {report, cov};
    const char *table = options->stdout_is_taken ? NULL : "-";
    if (!table)
        report_write_notes(report, stderr);
    return write_output(&findings, as_text, table, error) &&
           write_output(&findings, as_markdown, options->markdown, error) &&
           write_output(&findings, as_annotations, options->annotations, error) &&
           write_output(&findings, as_json, options->save, error) &&
           write_output(&findings, as_lcov, options->lcov, error) &&
           write_output(&findings, as_cobertura, options->cobertura, error) &&
           write_output(&findings, as_bundle, options->bundle, error) &&
           write_pages(options, report, patch, cov, error);
}
