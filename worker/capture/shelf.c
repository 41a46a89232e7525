#include "worker/capture/shelf.h"

#include "shared/files.h"

static char *shelf_path(const char *scratch, const ContentHash *id) {
    return g_build_filename(scratch, "modules", content_hash_text(id).text, NULL);
}

bool shelf_put(const char *scratch, const ContentHash *id, Bytes encoding, GError **error) {
    g_autofree char *path = shelf_path(scratch, id);
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0700);
    return g_file_set_contents_full(
        path, (const char *)encoding.data, (gssize)encoding.size,
        G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0600, error);
}

GBytes *shelf_map(const char *scratch, const ContentHash *id, GError **error) {
    g_autofree char *path = shelf_path(scratch, id);
    return map_file(path, error);
}
