#include "worker/capture/module_files.h"

#include "shared/base/error.h"
#include "shared/os/files.h"

#include <unistd.h>

#define MODULE_FILES_FOLDER "modules"

static char *module_file_path(const char *scratch, const ContentHash *id) {
    return g_build_filename(scratch, MODULE_FILES_FOLDER, content_hash_text(id).text, NULL);
}

static void make_module_folder(const char *scratch) {
    g_autofree char *folder = g_build_filename(scratch, MODULE_FILES_FOLDER, NULL);
    g_mkdir_with_parents(folder, 0700);
}

bool module_files_have(const char *scratch, const ContentHash *id) {
    g_autofree char *path = module_file_path(scratch, id);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

bool module_files_put(const char *scratch, const ContentHash *id, Bytes encoding, GError **error) {
    if (module_files_have(scratch, id))
        return true;
    g_autofree char *path = module_file_path(scratch, id);
    make_module_folder(scratch);
    return g_file_set_contents_full(
        path, (const char *)encoding.data, (gssize)encoding.size,
        G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0600, error);
}

static bool write_draft(const char *path, const RawProfile *raw, GError **error) {
    g_autoptr(AtomicFile) file = atomic_file_open(path, error);
    if (file)
        module_write_from_raw(raw, atomic_file_stream(file));
    return file && atomic_file_commit(file, false, error);
}

/* Its id is known only once it is written. */
Module *module_files_put_raw(const char *scratch, const RawProfile *raw, GError **error) {
    make_module_folder(scratch);
    g_autofree char *name = g_uuid_string_random();
    g_autofree char *draft = g_build_filename(scratch, MODULE_FILES_FOLDER, name, NULL);
    g_autoptr(GBytes) encoding = write_draft(draft, raw, error) ? map_file(draft, error) : NULL;
    g_autoptr(Module) module = encoding ? module_decode(encoding, error) : NULL;
    g_autofree char *path = module ? module_file_path(scratch, module_id(module)) : NULL;
    if (path && (rename(draft, path) == 0 || fail_errno(error, "cannot write %s", path)))
        return g_steal_pointer(&module);
    remove(draft);
    return NULL;
}

GBytes *module_files_map(const char *scratch, const ContentHash *id, GError **error) {
    g_autofree char *path = module_file_path(scratch, id);
    return map_file(path, error);
}

void module_files_link(const char *scratch, const ContentHash *id, const char *folder) {
    g_autofree char *path = module_file_path(scratch, id);
    g_autofree char *second = g_build_filename(folder, content_hash_text(id).text, NULL);
    int result G_GNUC_UNUSED = link(path, second);
}
