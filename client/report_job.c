#include "client/report_job.h"

#include "client/download.h"
#include "client/profile_records.h"
#include "shared/base/json.h"
#include "shared/job/summary_keys.h"
#include "shared/os/files.h"

void report_job_clear(ReportJob *job) {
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

static Subject *open_on_farm(ReportJob *job, uint64_t id, const char *access, GError **error) {
    g_autoptr(Client) client = client_new(access, error);
    g_autoptr(JobStatus) status = client ? client_finished_job(client, id, error) : NULL;
    Download download = {client, status, NULL};
    json_auto_t *summary = status ? download_summary(&download, error) : NULL;
    job->scratch = summary ? g_dir_make_tmp("covfarm-XXXXXX", error) : NULL;
    if (!job->scratch)
        return NULL;
    g_autofree char *name = g_strdup_printf("job %" G_GUINT64_FORMAT, id);
    g_autofree char *profile =
        g_build_filename(job->scratch, output_types[OUTPUT_PROFILE].artifact, NULL);
    return fetch_profile(&download, profile, error) ? subject_new(name, profile, summary, error)
                                                    : NULL;
}

/* The two may have travelled together, and a later job may have written to the same path. */
static Subject *open_summary(const char *path, json_t *summary, GError **error) {
    const char *recorded = json_text_at(summary, SUMMARY_PROFILE);
    if (!json_is_array(json_object_get(summary, SUMMARY_MODULES))) {
        fail(error, ERROR_INVALID, "%s is neither a job's summary nor a saved report", path);
        return NULL;
    }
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

static bool open_file(ReportJob *job, const char *path, GError **error) {
    g_autoptr(GBytes) content = map_file(path, error);
    if (!content)
        return false;
    if (indexed_has_magic(bytes_of(content))) {
        ContentHash hash = content_hash(bytes_of(content));
        json_auto_t *summary = profile_records_find(path, &hash);
        return (job->subject = subject_new(path, path, summary, error));
    }
    g_autoptr(GString) text = read_text(path, NULL);
    json_auto_t *document = text ? json_loads(text->str, 0, NULL) : NULL;
    if (!document)
        return fail(error, ERROR_INVALID,
                    "%s is neither an indexed profile nor whole JSON in UTF-8. Raw profiles go "
                    "through 'covfarm merge' first",
                    path);
    if (!figures_are_in(document))
        return (job->subject = open_summary(path, document, error));
    job->figures = figures_from_json(document, error);
    if (!job->figures)
        g_prefix_error(error, "%s: ", path);
    return job->figures != NULL;
}

bool report_job_open(ReportJob *job, const char *name, const char *access, GError **error) {
    uint64_t id;
    if (g_ascii_string_to_unsigned(name, 10, 1, G_MAXINT64, &id, NULL))
        job->subject = open_on_farm(job, id, access, error);
    else if (!open_file(job, name, error))
        return false;
    if (job->subject) {
        g_autofree char *title = subject_title(job->subject);
        job->figures = figures_new(title, subject_is_incomplete(job->subject));
    }
    return job->figures != NULL;
}
