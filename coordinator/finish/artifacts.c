#include "coordinator/finish/artifacts.h"

#include "shared/job/packed.h"
#include "shared/os/files.h"

char *artifact_path(Store *store, const char *state, uint64_t job, const char *name) {
    g_autoptr(JobStatus) status = store_finished_job(store, job);
    g_autofree char *folder = artifact_folder(state, job);
    for (size_t i = 0; status && i < status->n_artifacts; i++)
        if (g_str_equal(status->artifacts[i], name))
            return g_build_filename(folder, name, NULL);
    return NULL;
}

Reply *artifact_fetch(Store *store, const char *state, const Fetch *fetch) {
    g_autofree char *path = artifact_path(store, state, fetch->job, fetch->artifact);
    if (!path)
        return reply_refusal(REFUSAL_KIND__BAD_REQUEST,
                             "job %" G_GUINT64_FORMAT " has no such file", fetch->job);
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) content = map_file(path, &error);
    if (!content)
        return reply_refusal(REFUSAL_KIND__BAD_REQUEST, "%s", error->message);
    Bytes whole = bytes_of(content);
    size_t start = MIN(fetch->offset, whole.size);
    g_autoptr(GBytes) part =
        g_bytes_new_from_bytes(content, start, MIN(whole.size - start, PIECE_SIZE));
    FilePiece *piece = MESSAGE_NEW(file_piece);
    piece->size = whole.size;
    piece->data = pack_bytes(bytes_of(part));
    return reply_new(piece);
}

void artifacts_sweep(Store *store, const char *state) {
    g_autofree char *parent = g_build_filename(state, "jobs", NULL);
    g_autoptr(GDir) folders = g_dir_open(parent, 0, NULL);
    for (const char *name; folders && (name = g_dir_read_name(folders));) {
        guint64 job;
        if (!g_ascii_string_to_unsigned(name, 10, 1, G_MAXINT64, &job, NULL) ||
            !store_lacks_job(store, job))
            continue;
        g_autofree char *folder = artifact_folder(state, job);
        remove_tree(folder);
    }
}
