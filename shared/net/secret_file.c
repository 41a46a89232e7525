#include "shared/net/secret_file.h"

#include "shared/base/error.h"
#include "shared/os/files.h"

enum {
    FORMAT_VERSION = 1
};

GKeyFile *secret_file_new(const char *kind) {
    GKeyFile *file = g_key_file_new();
    g_key_file_set_integer(file, kind, "version", FORMAT_VERSION);
    return file;
}

GKeyFile *secret_file_load(const char *path, const char *kind, GError **error) {
    g_auto(GStrv) lines = read_list_file(path, error);
    if (!lines)
        return NULL;
    g_autofree char *text = g_strjoinv("\n", lines);
    g_autoptr(GKeyFile) file = g_key_file_new();
    /* GLib's own errors quote the line. */
    bool parsed = g_key_file_load_from_data(file, text, (gsize)-1, G_KEY_FILE_NONE, NULL);
    int version = parsed ? g_key_file_get_integer(file, kind, "version", NULL) : 0;
    if (version == FORMAT_VERSION)
        return g_steal_pointer(&file);
    if (version == 0)
        fail(error, ERROR_INVALID, "%s is not a %s file, or is damaged", path, kind);
    else
        fail(error, ERROR_INVALID, "%s has format version %d, but covfarm %s reads version %d",
             path, version, COVFARM_VERSION, FORMAT_VERSION);
    return NULL;
}

bool secret_file_save(GKeyFile *file, const char *path, GError **error) {
    g_autofree char *text = g_key_file_to_data(file, NULL, NULL);
    return write_private_file(path, text, error);
}
