#include "coordinator/finish/artifacts.h"

#include "coordinator/finish/kept_bundle.h"
#include "shared/base/log.h"
#include "shared/job/packed.h"
#include "shared/os/files.h"

#include <glib/gstdio.h>

static size_t place_of(const JobStatus *status, const char *name) {
    size_t place = 0;
    while (place < status->n_artifacts && !g_str_equal(status->artifacts[place], name))
        place++;
    return place;
}

bool artifact_is_listed(const JobStatus *status, const char *name) {
    return place_of(status, name) < status->n_artifacts;
}

static bool has_its_hash(const JobStatus *status, size_t place, Bytes content) {
    if (place >= status->n_artifact_hashes) /* the first release kept none */
        return true;
    ContentHash hash = content_hash(content);
    return bytes_equal(BYTES_OF_FIELD(status->artifact_hashes[place]),
                       (Bytes){hash.bytes, sizeof hash.bytes});
}

GBytes *artifact_map(const JobStatus *status, const char *state, const char *name, bool verify,
                     GError **error) {
    g_autofree char *folder = artifact_folder(state, status->id);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) content = map_file(path, &cause);
    if (content && (!verify || has_its_hash(status, place_of(status, name), bytes_of(content))))
        return g_steal_pointer(&content);
    if (cause && !g_error_matches(cause, G_FILE_ERROR, G_FILE_ERROR_NOENT)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }
    log_warning("artifact-damaged", "job", LOG_NUMBER(status->id), "file", path);
    fail(error, ERROR_DAMAGED,
         "the coordinator's %s of job %" G_GUINT64_FORMAT
         " is %s; restore it from a backup, or submit the job again",
         name, status->id, content ? "damaged" : "gone");
    return NULL;
}

bool artifact_is_in_store(const JobStatus *status, const char *name) {
    return output_has_artifact(OUTPUT_BUNDLE, name) && status->n_artifact_hashes > 0;
}

GBytes *artifact_read_bundle(const JobStatus *status, Store *store, uint64_t offset, size_t limit,
                             uint64_t *size, GError **error) {
    GBytes *part = kept_bundle_read(store, status->id, offset, limit, size);
    if (part)
        return part;
    log_warning("artifact-damaged", "job", LOG_NUMBER(status->id), "file",
                output_types[OUTPUT_BUNDLE].artifact);
    fail(error, ERROR_DAMAGED,
         "the coordinator's bundle of job %" G_GUINT64_FORMAT
         " is damaged; restore it from a backup, or submit the job again",
         status->id);
    return NULL;
}

static GBytes *read_piece(const JobStatus *status, Store *store, const char *state,
                          const Fetch *fetch, uint64_t *size, GError **error) {
    if (artifact_is_in_store(status, fetch->artifact))
        return artifact_read_bundle(status, store, fetch->offset, PIECE_SIZE, size, error);
    g_autoptr(GBytes) content =
        artifact_map(status, state, fetch->artifact, fetch->offset == 0, error);
    if (!content)
        return NULL;
    *size = g_bytes_get_size(content);
    size_t start = MIN(fetch->offset, *size);
    return g_bytes_new_from_bytes(content, start, MIN(*size - start, PIECE_SIZE));
}

Reply *artifact_fetch(Store *store, const char *state, const Fetch *fetch) {
    g_autoptr(JobStatus) status = store_finished_job(store, fetch->job);
    if (!status || !artifact_is_listed(status, fetch->artifact) ||
        (fetch->identity && fetch->identity != status->identity))
        return reply_refusal(REFUSAL_KIND__BAD_REQUEST,
                             "job %" G_GUINT64_FORMAT " has no such file", fetch->job);
    g_autoptr(GError) error = NULL;
    uint64_t size;
    g_autoptr(GBytes) part = read_piece(status, store, state, fetch, &size, &error);
    if (!part)
        return reply_refusal(g_error_matches(error, COVFARM_ERROR, ERROR_DAMAGED)
                                 ? REFUSAL_KIND__DAMAGED
                                 : REFUSAL_KIND__TRY_AGAIN,
                             "%s", error->message);
    FilePiece *piece = MESSAGE_NEW(file_piece);
    piece->size = size;
    piece->data = pack_bytes(bytes_of(part));
    return reply_new(piece);
}

void artifacts_remove(const char *state, uint64_t job) {
    g_autofree char *folder = artifact_folder(state, job);
    remove_tree(folder);
}

/* The new name is unique, since the same number may be orphaned again. */
static bool keep_orphan(const char *state, uint64_t job, GError **error) {
    g_autofree char *folder = artifact_folder(state, job);
    g_autofree char *parent = g_build_filename(state, "orphaned", NULL);
    g_autofree char *place = g_strdup_printf("%s/%" G_GUINT64_FORMAT ".XXXXXX", parent, job);
    if (g_mkdir_with_parents(parent, 0700) != 0 || !g_mkdtemp(place) ||
        g_rename(folder, place) != 0)
        return fail_errno(error, "cannot move %s, which the state does not know, to %s", folder,
                          parent);
    log_warning("job-orphaned", "job", LOG_NUMBER(job), "folder", place);
    return true;
}

bool artifacts_sweep(Store *store, const char *state, GError **error) {
    uint64_t latest = store_latest_job_number(store);
    g_autofree char *parent = g_build_filename(state, "jobs", NULL);
    g_autoptr(GDir) folders = g_dir_open(parent, 0, NULL);
    for (const char *name; folders && (name = g_dir_read_name(folders));) {
        guint64 job;
        if (!g_ascii_string_to_unsigned(name, 10, 1, G_MAXINT64, &job, NULL) ||
            !store_lacks_job(store, job))
            continue;
        if (job <= latest) {
            artifacts_remove(state, job);
            continue;
        }
        if (!keep_orphan(state, job, error))
            return false;
        store_skip_job_numbers(store, job);
    }
    return true;
}
