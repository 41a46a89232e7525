#include "coverage/query/project_files.h"

#include "coverage/diff/untracked.h"
#include "shared/os/files.h"
#include "shared/os/paths.h"

struct ProjectFiles {
    const Bundle *bundle;
    GHashTable *by_name; /* the last component of a path -> GPtrArray of such paths */
};

static void add_path(ProjectFiles *files, const char *path) {
    g_autofree char *name = g_path_get_basename(path);
    GPtrArray *paths = g_hash_table_lookup(files->by_name, name);
    if (!paths) {
        paths = g_ptr_array_new_with_free_func(g_free);
        g_hash_table_insert(files->by_name, g_steal_pointer(&name), paths);
    }
    g_ptr_array_add(paths, g_strdup(path));
}

ProjectFiles *project_files_new(const TestIndex *index, const Bundle *bundle, const char *top) {
    ProjectFiles *files = g_new(ProjectFiles, 1);
    *files = (ProjectFiles){bundle, g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                          (GDestroyNotify)g_ptr_array_unref)};
    for (guint i = 0; bundle && i < bundle->files->len; i++)
        add_path(files, g_array_index(bundle->files, BundleFile, i).path);
    for (guint i = 0; i < index_paths(index)->len; i++)
        add_path(files, index_paths(index)->pdata[i]);
    g_auto(GStrv) tracked = git_tracked(top);
    for (char **path = tracked; *path; path++) {
        g_autofree char *whole = g_build_filename(top, *path, NULL);
        add_path(files, whole);
    }
    return files;
}

void project_files_free(ProjectFiles *files) {
    if (!files)
        return;
    g_hash_table_unref(files->by_name);
    g_free(files);
}

static void add_if_there(GPtrArray *paths, const char *folder, const char *name) {
    g_autofree char *path = g_canonicalize_filename(name, folder);
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
        g_ptr_array_add(paths, g_steal_pointer(&path));
}

GPtrArray *project_files_included(const ProjectFiles *files, const char *from, const char *name) {
    GPtrArray *found = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *absolute = g_canonicalize_filename(from, NULL);
    g_autofree char *folder = g_path_get_dirname(absolute);
    add_if_there(found, folder, name);
    g_autofree char *tail = g_canonicalize_filename(name, "/"); /* without any "../" */
    g_autofree char *last = g_path_get_basename(tail);
    const GPtrArray *namesakes = g_hash_table_lookup(files->by_name, last);
    for (guint i = 0; namesakes && i < namesakes->len; i++)
        if (path_ends_with(namesakes->pdata[i], tail + 1))
            g_ptr_array_add(found, g_strdup(namesakes->pdata[i]));
    if (found->len == 0) {
        add_if_there(found, "/usr/local/include", name);
        add_if_there(found, "/usr/include", name);
    }
    return found;
}

GBytes *project_files_read(const ProjectFiles *files, const char *path) {
    const BundleFile *kept = files->bundle ? bundle_find_file(files->bundle, path) : NULL;
    GBytes *text = kept ? bundle_text(files->bundle, kept, NULL) : NULL;
    return text || !g_file_test(path, G_FILE_TEST_IS_REGULAR) ? text : map_file(path, NULL);
}
