#include "coordinator/finish/finishing.h"

AtomicFile *finishing_open_artifact(const Finishing *finishing, const char *name, GError **error) {
    g_autofree char *path = g_build_filename(finishing->folder, name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    if (g_mkdir_with_parents(parent, 0700) != 0) {
        fail_errno(error, "cannot make %s", parent);
        return NULL;
    }
    return atomic_file_open(path, error);
}

bool finishing_commit_artifact(Finishing *finishing, AtomicFile *file, const char *name,
                               GError **error) {
    if (!atomic_file_commit(file, finishing->durable, error))
        return false;
    if (finishing->durable) {
        g_autofree char *path = g_build_filename(finishing->folder, name, NULL);
        g_autoptr(GBytes) content = map_file(path, error);
        if (!content)
            return false;
        ContentHash hash = content_hash(bytes_of(content));
        MESSAGE_APPEND(finishing->status, artifact_hashes, message_bytes(&hash, sizeof hash));
    }
    MESSAGE_APPEND(finishing->status, artifacts, g_strdup(name));
    return true;
}

bool finishing_wants(const Finishing *finishing, OutputKind kind) {
    return output_is_requested(finishing->job->record.spec->output, kind);
}
