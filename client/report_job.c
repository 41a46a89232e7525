#include "client/report_job.h"

#include "client/download.h"
#include "client/job_names.h"
#include "client/profile_records.h"
#include "coverage/bundle/join.h"
#include "coverage/bundle/shards.h"
#include "shared/base/json.h"
#include "shared/job/summary_keys.h"
#include "shared/os/files.h"

void report_job_clear(ReportJob *job) {
    g_free(job->name);
    g_free(job->loss);
    bundle_free(job->bundle);
    subject_free(job->subject);
    figures_free(job->figures);
    if (job->scratch)
        remove_tree(job->scratch);
    g_free(job->scratch);
}

static bool fetch_profile(const Download *download, const char *path, GError **error) {
    if (!download_has(download, OUTPUT_PROFILE))
        return fail(error, ERROR_FAILED, "job %" G_GUINT64_FORMAT " has no profile",
                    download->status->id);
    g_autoptr(GBytes) content =
        download_file(download, output_types[OUTPUT_PROFILE].artifact, error);
    return content && g_file_set_contents_full(path, g_bytes_get_data(content, NULL),
                                               (gssize)g_bytes_get_size(content),
                                               G_FILE_SET_CONTENTS_NONE, 0600, error);
}

static Subject *open_farms_profile(ReportJob *job, const Download *download, GError **error) {
    json_auto_t *summary = download_summary(download, error);
    job->scratch = summary ? g_dir_make_tmp("covfarm-XXXXXX", error) : NULL;
    if (!job->scratch)
        return NULL;
    g_autofree char *name = g_strdup_printf("job %" G_GUINT64_FORMAT, download->status->id);
    g_autofree char *profile =
        g_build_filename(job->scratch, output_types[OUTPUT_PROFILE].artifact, NULL);
    return fetch_profile(download, profile, error) ? subject_new(name, profile, summary, error)
                                                   : NULL;
}

/* Where no farm is known, a word is a file that is missing. */
static bool is_on_farm(const char *name, const JobLookup *lookup) {
    const char *access = lookup->access ? lookup->access : g_getenv("COVFARM_ACCESS");
    return names_a_job(name) && ((access && *access) || !label_check(name, NULL));
}

/* Connects if `client` is still NULL. */
static JobStatus *find_on_farm(Client **client, const char *name, const JobLookup *lookup,
                               GError **error) {
    uint64_t id;
    if (!*client)
        *client = client_new(lookup->access, error);
    if (*client && job_name_resolve(*client, name, JOB_TO_READ, &id, error))
        return client_finished_job(*client, id, error);
    if (label_check(name, NULL))
        g_prefix_error(error, "there is no file %s, and ", name);
    return NULL;
}

static char *local_path(const char *recorded, const void *scope) {
    return scope_local_path(scope, recorded);
}

static GPtrArray *bundle_array_new(void) {
    return g_ptr_array_new_with_free_func((GDestroyNotify)bundle_free);
}

/* A job without a bundle, such as an earlier release's, is read as a profile with its binaries. */
static void open_on_farm(ReportJob *job, const char *name, const JobLookup *lookup,
                         GError **error) {
    g_autoptr(Client) client = NULL;
    g_autoptr(JobStatus) status = find_on_farm(&client, name, lookup, error);
    Download download = {client, status, NULL};
    if (!status)
        return;
    if (lookup->needs_profile || !download_has(&download, OUTPUT_BUNDLE)) {
        job->subject = open_farms_profile(job, &download, error);
        return;
    }
    Bundle *bundle = download_bundle(&download, error);
    if (!bundle)
        return;
    g_autoptr(GPtrArray) bundles = bundle_array_new();
    g_ptr_array_add(bundles, bundle);
    job->bundle = bundle_join(bundles, local_path, lookup->scope, error);
}

/* The summary that a farm serves names no profile, since no client has written one. Its profile is
 * downloaded beside it, under the farm's name for it or under the summary's. */
static Subject *open_farms_summary(const char *path, json_t *summary, GError **error) {
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *stem =
        g_strndup(path, strlen(path) - (g_str_has_suffix(path, ".json") ? strlen(".json") : 0));
    g_autofree char *namesake = g_strconcat(stem, ".profdata", NULL);
    g_autofree char *served = g_build_filename(folder, output_types[OUTPUT_PROFILE].artifact, NULL);
    const char *profile = g_file_test(namesake, G_FILE_TEST_EXISTS) ? namesake : served;
    if (!g_file_test(profile, G_FILE_TEST_EXISTS)) {
        fail(error, ERROR_INVALID, "the profile of %s is neither at %s nor at %s", path, served,
             namesake);
        return NULL;
    }
    g_printerr("covfarm: %s names no profile, so %s is taken to be its job's\n", path, profile);
    return subject_new(path, profile, summary, error);
}

/* The two may have travelled together, and a later job may have written to the same path. */
static Subject *open_summary(const char *path, json_t *summary, GError **error) {
    const char *recorded = json_text_at(summary, SUMMARY_PROFILE);
    if (!json_is_array(json_object_get(summary, SUMMARY_MODULES))) {
        fail(error, ERROR_INVALID, "%s is neither a job's summary nor a saved report", path);
        return NULL;
    }
    if (!json_object_get(summary, SUMMARY_PROFILE))
        return open_farms_summary(path, summary, error);
    if (!*recorded) {
        fail(error, ERROR_FAILED, "no profile was written with the summary %s", path);
        return NULL;
    }
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(recorded);
    g_autofree char *beside = g_build_filename(folder, name, NULL);
    const char *places[] = {beside, recorded};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        ContentHash hash;
        if (hash_of_file(places[i], &hash) &&
            g_str_equal(content_hash_text(&hash).text, json_text_at(summary, SUMMARY_PROFILE_HASH)))
            return subject_new(path, places[i], summary, error);
    }
    fail(error, ERROR_INVALID, "the profile of %s is neither beside it nor at %s%s", path, recorded,
         g_file_test(recorded, G_FILE_TEST_EXISTS) ? ", which has been replaced" : "");
    return NULL;
}

static Subject *open_profile(const char *path, Bytes content, const JobLookup *lookup,
                             GError **error) {
    ContentHash hash = content_hash(content);
    json_auto_t *records = profile_records_find(path, &hash);
    json_t *record = json_array_get(records, 0);
    if (json_array_size(records) <= 1) /* a merge may have had nothing to note */
        return subject_new(path, path, profile_record_is_blank(record) ? NULL : record, error);
    if (lookup->names_binaries && !profile_records_tell_of_loss(records))
        return subject_new(path, path, NULL, error);
    fail(error, ERROR_INVALID,
         "%s is a copy of a profile that %zu different jobs wrote, byte for byte, so its programs "
         "or its outcome are not known. Name the original, or the job's summary or bundle",
         path, json_array_size(records));
    return NULL;
}

static bool open_file(ReportJob *job, const char *path, const JobLookup *lookup, GError **error) {
    g_autoptr(GBytes) content = map_file(path, error);
    if (!content)
        return false;
    if (indexed_has_magic(bytes_of(content)))
        return (job->subject = open_profile(path, bytes_of(content), lookup, error));
    g_autoptr(GString) text = read_text(path, NULL);
    json_auto_t *document = text ? json_loads(text->str, 0, NULL) : NULL;
    if (!document)
        return fail(error, ERROR_INVALID,
                    "%s is neither an indexed profile, a bundle nor whole JSON in UTF-8. Raw "
                    "profiles go through 'covfarm merge' first",
                    path);
    if (!figures_are_in(document))
        return (job->subject = open_summary(path, document, error));
    job->figures = figures_from_json(document, error);
    if (!job->figures)
        g_prefix_error(error, "%s: ", path);
    return job->figures != NULL;
}

static bool is_bundle(const char *path) {
    g_autoptr(GBytes) content =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? map_file(path, NULL) : NULL;
    return content && bundle_has_magic(bytes_of(content));
}

static Bundle *open_one_of_several(Client **client, const char *name, const JobLookup *lookup,
                                   GError **error) {
    if (is_on_farm(name, lookup)) {
        g_autoptr(JobStatus) status = find_on_farm(client, name, lookup, error);
        Download download = {*client, status, NULL};
        if (status && download_has(&download, OUTPUT_BUNDLE))
            return download_bundle(&download, error);
        if (status)
            fail(error, ERROR_FAILED,
                 "job %" G_GUINT64_FORMAT " has no bundle, so it cannot be joined with others",
                 status->id);
        return NULL;
    }
    if (!g_file_test(name, G_FILE_TEST_EXISTS) || is_bundle(name))
        return bundle_open(name, error);
    fail(error, ERROR_INVALID,
         "name one job, or several bundles; %s is no bundle. Sum profiles with 'covfarm "
         "merge', and name a program with --binary",
         name);
    return NULL;
}

static Bundle *open_bundles(const char *const *names, const JobLookup *lookup, GError **error) {
    g_autoptr(GPtrArray) bundles = bundle_array_new();
    g_autoptr(Client) client = NULL;
    for (; *names; names++) {
        Bundle *bundle = open_one_of_several(&client, *names, lookup, error);
        if (!bundle)
            return NULL;
        g_ptr_array_add(bundles, bundle);
    }
    return bundle_join(bundles, local_path, lookup->scope, error);
}

static json_t *summaries_of(const ReportJob *job, GError **error) {
    if (!job->bundle)
        return json_pack("[O?]", job->subject->summary);
    json_auto_t *summaries = json_array();
    for (guint i = 0; i < job->bundle->jobs->len; i++)
        if (json_array_append_new(summaries, bundle_summary(job->bundle, i, error)) != 0)
            return NULL;
    return json_incref(summaries);
}

/* One shard may be looked at alone, but several are taken to be meant as their whole suite. */
static bool start_figures(ReportJob *job, GError **error) {
    json_auto_t *summaries = summaries_of(job, error);
    if (!summaries)
        return false;
    g_free(job->loss);
    job->loss = json_array_size(summaries) > 1 ? bundle_missing_shard(job->bundle) : NULL;
    bool incomplete = job->loss != NULL;
    for (size_t i = 0; !incomplete && i < json_array_size(summaries); i++) {
        incomplete = summary_is_incomplete(json_array_get(summaries, i));
        job->loss = incomplete ? g_strdup(summary_first_loss(json_array_get(summaries, i))) : NULL;
    }
    g_autofree char *title = summaries_title(job->name, summaries);
    figures_free(job->figures);
    job->figures = figures_new(title, incomplete);
    return true;
}

bool report_job_open(ReportJob *job, const char *const *names, const JobLookup *lookup,
                     GError **error) {
    if (!names[1] && is_on_farm(names[0], lookup))
        open_on_farm(job, names[0], lookup, error);
    else if (names[1] || is_bundle(names[0]))
        job->bundle = open_bundles(names, lookup, error);
    else if (!open_file(job, names[0], lookup, error))
        return false;
    const char *name = job->bundle ? job->bundle->name : names[0];
    job->name = g_strdup(job->subject ? job->subject->name : name);
    return job->figures || ((job->subject || job->bundle) && start_figures(job, error));
}

bool report_job_take_totals(ReportJob *job, GError **error) {
    if (!start_figures(job, error))
        return false;
    for (guint i = 0; i < job->bundle->files->len; i++) {
        const BundleFile *file = &g_array_index(job->bundle->files, BundleFile, i);
        figures_file(job->figures, file->path)->shares = file->totals;
    }
    return true;
}
