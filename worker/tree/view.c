#include "worker/tree/view.h"

#include "shared/base/order.h"
#include "shared/os/descriptor.h"
#include "shared/os/paths.h"
#include "shared/tree/object.h"
#include "worker/executor/lock.h"

#include <fcntl.h>
#include <sys/stat.h>

enum {
    /* bubblewrap's time grows with the square of its mounts. Of a folder with more entries, such as
     * a cluster's /home, only those are shown that the worker itself uses. */
    MOST_ENTRIES_SHOWN = 256
};

typedef struct {
    GPtrArray *places;  /* the paths that the job brings */
    GPtrArray *covered; /* the folders that get a tmpfs */
    GPtrArray *used;    /* the paths that the worker uses */
    GStrvBuilder *options;
} View;

static bool leads_to_any(const char *path, const GPtrArray *ends) {
    for (guint i = 0; i < ends->len; i++)
        if (path_is_within(ends->pdata[i], path))
            return true;
    return false;
}

/* Whether it is there, of that type, with no link on the way. */
static bool is_real(const char *path, mode_t type) {
    g_autofree char *real = path_resolve(path);
    struct stat status;
    return g_str_equal(real, path) && lstat(path, &status) == 0 &&
           (status.st_mode & S_IFMT) == type;
}

static void make_way(View *view, const char *place) {
    g_autofree char *parent = g_path_get_dirname(place);
    if (g_file_test(parent, G_FILE_TEST_IS_DIR) &&
        !g_ptr_array_find_with_equal_func(view->covered, parent, g_str_equal, NULL))
        g_ptr_array_add(view->covered, g_strdup(parent));
    if (!is_real(parent, S_IFDIR))
        make_way(view, parent);
}

/* A place within another would have bubblewrap follow a shipped link as it makes the way. */
static bool add_place(View *view, const char *path, GError **error) {
    if (!path_is_plain(path) || path_is_reserved(path) || path_is_within_any(path, view->places) ||
        leads_to_any(path, view->places))
        return fail(error, ERROR_INVALID, "nothing can be shipped to the path '%s'", path);
    g_ptr_array_add(view->places, g_strdup(path));
    return true;
}

static bool add_root(View *view, const char *root, const char *top, GStrvBuilder *mounts,
                     GError **error) {
    g_autofree char *source = g_build_filename(top, root_entry_name(root).text, NULL);
    struct stat status;
    if (lstat(source, &status) != 0 || S_ISLNK(status.st_mode))
        return fail(error, ERROR_INVALID, "the shipped tree lacks %s", root);
    if (!add_place(view, root, error))
        return false;
    if (!is_real(root, status.st_mode & S_IFMT))
        make_way(view, root);
    g_strv_builder_add_many(mounts, "--bind", source, root, NULL);
    return true;
}

static bool add_link(View *view, const ShippedLink *link, GStrvBuilder *mounts, GError **error) {
    if (!add_place(view, link->path, error))
        return false;
    make_way(view, link->path);
    g_strv_builder_add_many(mounts, "--symlink", link->target, link->path, NULL);
    return true;
}

/* A job may well be submitted from a folder that is not shipped. */
static void add_working_folder(View *view, const char *path, GStrvBuilder *mounts) {
    if (access(path, X_OK) == 0 || !add_place(view, path, NULL))
        return;
    make_way(view, path);
    g_strv_builder_add_many(mounts, "--dir", path, NULL);
}

static void add_used(View *view, const char *path) {
    if (!path || !g_path_is_absolute(path))
        return;
    g_ptr_array_add(view->used, g_canonicalize_filename(path, NULL));
    g_ptr_array_add(view->used, path_resolve(path));
}

static void add_usual(View *view) {
    add_used(view, g_get_home_dir());
    /* Made now, or jobs that each have their own /tmp would each have their own locks. */
    g_auto(Descriptor) locks = open(machine_lock_file(), O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    add_used(view, machine_lock_file());
    g_auto(GStrv) folders = g_strsplit(g_getenv("PATH") ? g_getenv("PATH") : "", ":", -1);
    for (char **folder = folders; *folder; folder++)
        add_used(view, *folder);
}

static void show_entry(View *view, const char *path) {
    if (g_ptr_array_find_with_equal_func(view->places, path, g_str_equal, NULL) ||
        (leads_to_any(path, view->places) && !is_real(path, S_IFDIR)))
        return;
    g_autofree char *target = g_file_read_link(path, NULL);
    if (target)
        g_strv_builder_add_many(view->options, "--symlink", target, path, NULL);
    else
        g_strv_builder_add_many(view->options, "--dev-bind-try", path, path, NULL);
}

static void add_entries_toward(const char *folder, const GPtrArray *ends, GHashTable *paths) {
    for (guint i = 0; i < ends->len; i++) {
        const char *end = ends->pdata[i];
        if (!path_is_within(end, folder) || g_str_equal(end, folder))
            continue;
        char *path = g_strndup(end, (size_t)(strchrnul(end + strlen(folder) + 1, '/') - end));
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            g_hash_table_add(paths, path);
        else
            g_free(path);
    }
}

static void cover(View *view, const char *folder) {
    struct stat status = {0};
    stat(folder, &status);
    g_autofree char *mode = g_strdup_printf("%04o", (status.st_mode & ALLPERMS) | S_IRWXU);
    if (!g_str_equal(folder, "/")) /* which bubblewrap starts with */
        g_strv_builder_add_many(view->options, "--perms", mode, "--tmpfs", folder, NULL);
    g_autoptr(GHashTable) paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        g_hash_table_add(paths, g_build_filename(folder, name, NULL));
    if (g_hash_table_size(paths) > MOST_ENTRIES_SHOWN)
        g_hash_table_remove_all(paths);
    add_entries_toward(folder, view->used, paths);
    add_entries_toward(folder, view->places, paths);
    GHashTableIter each;
    g_hash_table_iter_init(&each, paths);
    for (char *path; g_hash_table_iter_next(&each, (void **)&path, NULL);)
        show_entry(view, path);
}

GStrv view_options(const JobSpec *spec, const char *top, const char *const *needed,
                   GError **error) {
    g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) covered = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) used = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GStrvBuilder) options = g_strv_builder_new();
    g_autoptr(GStrvBuilder) mounts = g_strv_builder_new();
    View view = {places, covered, used, options};
    const Shipment *shipment = spec->shipment;
    for (size_t i = 0; i < shipment->n_roots; i++)
        if (!add_root(&view, shipment->roots[i], top, mounts, error))
            return NULL;
    for (size_t i = 0; i < shipment->n_links; i++)
        if (!add_link(&view, shipment->links[i], mounts, error))
            return NULL;
    add_working_folder(&view, spec->directory, mounts);
    for (; *needed; needed++)
        add_used(&view, *needed);
    for (guint i = 0; i < used->len; i++) {
        if (path_is_within_any(used->pdata[i], places)) {
            fail(error, ERROR_INVALID,
                 "the shipped tree would hide this worker's %s: ship less, or give the worker "
                 "another TMPDIR or --spool",
                 (char *)used->pdata[i]);
            return NULL;
        }
    }
    add_usual(&view);
    add_used(&view, spec->directory);

    g_ptr_array_sort(covered, compare_string_pointers); /* the outer ones first */
    if (covered->len == 0 || !g_str_equal(covered->pdata[0], "/"))
        g_strv_builder_add_many(options, "--dev-bind", "/", "/", NULL);
    for (guint i = 0; i < covered->len; i++)
        cover(&view, covered->pdata[i]);
    g_auto(GStrv) last = g_strv_builder_end(mounts);
    g_strv_builder_addv(options, (const char **)last);
    return g_strv_builder_end(options);
}
