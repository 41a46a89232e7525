#include "coordinator/http/coverage_cache.h"

#include "coordinator/finish/artifacts.h"
#include "coverage/bundle/join.h"
#include "coverage/report/checkouts.h"
#include "coverage/report/file_detail.h"
#include "coverage/report/generated.h"
#include "coverage/report/narrowing.h"
#include "coverage/report/subject.h"

static const Scope everything;

/* ---- One job ---- */

typedef struct {
    Bundle *bundle;
    Figures *figures;
    JobTests *tests;
} OpenJob;

static void open_job_clear(OpenJob *job) {
    g_clear_pointer(&job->tests, job_tests_free);
    g_clear_pointer(&job->figures, figures_free);
    g_clear_pointer(&job->bundle, bundle_free);
}

static char *absolute_path(const char *recorded, const void *unused G_GNUC_UNUSED) {
    return g_canonicalize_filename(recorded, "/");
}

/* A report looks on its own machine for a text of which the bundle has only the hash. A coordinator
 * must not serve its own files, least of all for a job with --no-sources. */
static void forget_absent_texts(Bundle *bundle) {
    for (guint i = 0; i < bundle->files->len; i++) {
        BundleFile *file = &g_array_index(bundle->files, BundleFile, i);
        if (!bundle_has_text(bundle, file))
            file->text = (ContentHash){0};
    }
}

static Bundle *read_bundle(const Query *query, const JobStatus *status, GError **error) {
    const char *artifact = output_types[OUTPUT_BUNDLE].artifact;
    uint64_t size;
    g_autoptr(GBytes) file =
        artifact_is_in_store(status, artifact)
            ? artifact_read_bundle(status, query->store, 0, SIZE_MAX, &size, error)
            : artifact_map(status, query->site->state, artifact, true, error);
    g_autofree char *name = g_strdup_printf("job %" G_GUINT64_FORMAT, status->id);
    Bundle *recorded = file ? bundle_read(file, name, error) : NULL;
    if (!recorded)
        return NULL;
    g_autoptr(GPtrArray) bundles = g_ptr_array_new_with_free_func((GDestroyNotify)bundle_free);
    g_ptr_array_add(bundles, recorded);
    Bundle *bundle = bundle_join(bundles, absolute_path, NULL, error);
    if (bundle)
        forget_absent_texts(bundle);
    return bundle;
}

static bool open_job(OpenJob *job, const Query *query, const JobStatus *status, GError **error) {
    const Bundle *bundle = job->bundle = read_bundle(query, status, error);
    if (!bundle)
        return false;
    if (bundle->files->len == 0 || bundle->jobs->len == 0)
        return fail(error, ERROR_INVALID, "%s counted no source", bundle->name);
    json_auto_t *summary = bundle_summary(bundle, 0, error);
    if (!summary)
        return false;
    json_auto_t *summaries = json_pack("[O]", summary);
    g_autofree char *title = summaries_title(bundle->name, summaries);
    job->figures = figures_new(title, summary_is_incomplete(summary));
    for (guint i = 0; i < bundle->files->len; i++) {
        const BundleFile *file = &g_array_index(bundle->files, BundleFile, i);
        figures_file(job->figures, file->path)->shares = file->totals;
    }
    figures_attach(job->figures, bundle, false);
    job->tests = job_tests_new(bundle, &everything, error);
    return job->tests && narrowing_of(bundle, &job->figures->narrowed_by, error) &&
           figures_mark_generated(job->figures, NULL, error);
}

/* ---- One site ---- */

struct OpenCoverage {
    char *key;
    GMutex lock; /* held while the rest is filled in */
    OpenJob now;
    OpenJob before;
    Comparison *comparison;
    CoverageSite *site; /* NULL until all is there */
};

static void unload(OpenCoverage *coverage) {
    g_clear_pointer(&coverage->site, coverage_site_free);
    g_clear_pointer(&coverage->comparison, comparison_free);
    open_job_clear(&coverage->before);
    open_job_clear(&coverage->now);
}

static bool load(OpenCoverage *coverage, const CoverageChoice *choice, GError **error) {
    OpenJob *now = &coverage->now;
    OpenJob *before = &coverage->before;
    if (!open_job(now, choice->query, choice->query->job, error))
        return false;
    if (choice->earlier) {
        if (!open_job(before, choice->query, choice->earlier, error))
            return false;
        g_free(checkouts_align(before->figures, now->figures));
        coverage->comparison =
            comparison_new((ComparedJob){before->figures, before->tests},
                           (ComparedJob){now->figures, now->tests}, choice->allows_narrowed, error);
        if (!coverage->comparison)
            return false;
    }
    coverage->site = coverage_site_new(&(SiteSubject){.now = now->figures,
                                                      .tests = now->tests,
                                                      .before = before->figures,
                                                      .comparison = coverage->comparison});
    return true;
}

static void open_coverage_clear(void *data) {
    OpenCoverage *coverage = data;
    unload(coverage);
    g_mutex_clear(&coverage->lock);
    g_free(coverage->key);
}

void coverage_release(OpenCoverage *coverage) {
    g_atomic_rc_box_release_full(coverage, open_coverage_clear);
}

CoverageSite *coverage_site_of(const OpenCoverage *coverage) {
    return coverage->site;
}

/* ---- The cache ---- */

static GMutex kept_lock;
static GQueue kept = G_QUEUE_INIT; /* of OpenCoverage, the latest first */

static int compare_keys(const void *coverage, const void *key) {
    return strcmp(((const OpenCoverage *)coverage)->key, key);
}

static OpenCoverage *find_or_add(const char *key) {
    g_autoptr(OpenCoverage) oldest = NULL; /* freed outside the lock */
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&kept_lock);
    GList *link = g_queue_find_custom(&kept, key, compare_keys);
    OpenCoverage *coverage = link ? link->data : g_atomic_rc_box_new0(OpenCoverage);
    if (link) {
        g_queue_delete_link(&kept, link);
    } else {
        coverage->key = g_strdup(key);
        g_mutex_init(&coverage->lock);
    }
    g_queue_push_head(&kept, coverage);
    if (kept.length > COVERAGE_JOBS_KEPT)
        oldest = g_queue_pop_tail(&kept);
    return g_atomic_rc_box_acquire(coverage);
}

OpenCoverage *coverage_open(const CoverageChoice *choice, GError **error) {
    g_autofree char *key =
        g_strdup_printf("%" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT " %d", choice->query->job->id,
                        choice->earlier ? choice->earlier->id : 0, choice->allows_narrowed);
    g_autoptr(OpenCoverage) coverage = find_or_add(key);
    g_mutex_lock(&coverage->lock);
    bool is_loaded = coverage->site || load(coverage, choice, error);
    if (!is_loaded)
        unload(coverage);
    g_mutex_unlock(&coverage->lock);
    return is_loaded ? g_steal_pointer(&coverage) : NULL;
}
