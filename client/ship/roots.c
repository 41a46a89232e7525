#include "client/ship/roots.h"

#include "client/ship/named.h"
#include "shared/base/order.h"
#include "shared/os/files.h"
#include "shared/os/paths.h"

#include <string.h>
#include <unistd.h>

#define CMAKE_CACHE "CMakeCache.txt"
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* ---- The usual roots ---- */

/* Workers have their own. */
static bool is_of_the_system(const char *path) {
    for (const char *const *folder = NAMES("/bin", "/etc", "/lib", "/lib64", "/sbin", "/usr");
         *folder; folder++)
        if (path_is_within(path, *folder))
            return !path_is_within(path, "/usr/src") && !path_is_within(path, "/usr/local/src");
    return false;
}

/* Nobody means to send all of such a folder. */
static bool is_too_wide(const char *folder) {
    g_autofree char *real = path_resolve(folder);
    g_autofree char *home = path_resolve(g_get_home_dir());
    return path_is_within(home, real) || path_is_within(g_get_tmp_dir(), real) ||
           path_is_within("/var/tmp", real) || path_is_reserved(real);
}

static bool holds_any(const char *folder, const char *const *names) {
    for (; *names; names++) {
        g_autofree char *path = g_build_filename(folder, *names, NULL);
        if (access(path, F_OK) == 0)
            return true;
    }
    return false;
}

typedef enum {
    TO_NEAREST,
    TO_OUTERMOST,
} Climb;

/* The folder at or above `path` that holds one of those names, or NULL. */
static char *folder_with(const char *path, const char *const *names, Climb climb) {
    if (is_too_wide(path))
        return NULL;
    bool here = holds_any(path, names);
    g_autofree char *parent = g_path_get_dirname(path);
    char *above = here && climb == TO_NEAREST ? NULL : folder_with(parent, names, climb);
    return !above && here ? g_strdup(path) : above;
}

static char *repository_of(const char *path) {
    return folder_with(path, NAMES(".git", ".hg", ".svn"), TO_NEAREST);
}

/* CMake notes the source folder of each project that it has met. */
static void add_sources_of(const char *build, GPtrArray *roots) {
    g_autofree char *cache = g_build_filename(build, CMAKE_CACHE, NULL);
    g_auto(GStrv) lines = read_list_file(cache, NULL);
    for (char **line = lines; line && *line; line++) {
        if (!g_str_has_prefix(*line, "CMAKE_HOME_DIRECTORY:INTERNAL=/") &&
            !strstr(*line, "_SOURCE_DIR:STATIC=/"))
            continue;
        g_autofree char *source = g_canonicalize_filename(strchr(*line, '=') + 1, NULL);
        if (is_of_the_system(source) || !g_file_test(source, G_FILE_TEST_IS_DIR))
            continue;
        char *repository = repository_of(source);
        g_ptr_array_add(roots, repository ? repository : g_steal_pointer(&source));
    }
}

static void add_roots_around(const char *path, GPtrArray *roots) {
    if (is_of_the_system(path))
        return;
    char *root = folder_with(path, NAMES(CMAKE_CACHE), TO_OUTERMOST);
    if (root && !g_ptr_array_find_with_equal_func(roots, root, g_str_equal, NULL))
        add_sources_of(root, roots);
    root = root ? root : repository_of(path);
    root = root ? root
                : folder_with(path,
                              NAMES("build.ninja", "config.status", "Cargo.toml", "lit.cfg",
                                    "lit.cfg.py", "lit.site.cfg", "lit.site.cfg.py"),
                              TO_OUTERMOST);
    if (!root && access(path, F_OK) == 0) {
        g_autofree char *parent = g_path_get_dirname(path);
        root =
            g_strdup(g_file_test(path, G_FILE_TEST_IS_DIR) || is_too_wide(parent) ? path : parent);
    }
    if (root)
        g_ptr_array_add(roots, root);
}

static void add_test_folders(const JobSpec *spec, GPtrArray *paths) {
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < spec->suite->n_tests; i++) {
        char *folder = spec->suite->tests[i]->directory;
        if (g_hash_table_add(seen, folder))
            g_ptr_array_add(paths, g_canonicalize_filename(folder, spec->directory));
    }
}

/* The paths that the job names. A parameter of lit's is often a build's folder. */
static GPtrArray *paths_of(const JobSpec *spec) {
    const SuiteSpec *suite = spec->suite;
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    if (suite->kind == SUITE_KIND__COMMANDS)
        g_ptr_array_add(paths, g_strdup(spec->directory));
    else if (suite->kind == SUITE_KIND__TEST_LIST)
        add_test_folders(spec, paths);
    else
        for (size_t i = 0; i < suite->n_paths; i++)
            g_ptr_array_add(paths, g_strdup(suite->paths[i]));
    for (size_t i = 0; i < suite->n_roots; i++)
        if (g_file_test(suite->roots[i], G_FILE_TEST_IS_DIR))
            g_ptr_array_add(paths, g_strdup(suite->roots[i]));
    /* What these runners found outside the project, such as a Python, is each machine's own. */
    if (suite->kind != SUITE_KIND__MESON && suite->kind != SUITE_KIND__CARGO)
        g_ptr_array_extend_and_steal(paths, programs_named_by(spec));
    for (size_t i = 0; i < suite->n_params; i++) {
        const char *sign = strchr(suite->params[i], '=');
        g_autofree char *path =
            sign && sign[1] ? g_canonicalize_filename(sign + 1, spec->directory) : NULL;
        if (path && access(path, F_OK) == 0 && !is_too_wide(path))
            g_ptr_array_add(paths, g_steal_pointer(&path));
    }
    return paths;
}

static bool add_usual_roots(const GPtrArray *paths, GPtrArray *roots, GError **error) {
    for (guint i = 0; i < paths->len; i++)
        add_roots_around(paths->pdata[i], roots);
    for (guint i = 0; i < roots->len; i++)
        if (is_too_wide(roots->pdata[i]))
            return fail(error, ERROR_INVALID,
                        "this would send all of %s: name what the tests need with --ship DIR, or "
                        "give --shared-fs if the workers have it",
                        (char *)roots->pdata[i]);
    return roots->len > 0 ||
           fail(error, ERROR_INVALID,
                "found no source or build folder around %s: name them with --ship DIR, or give "
                "--shared-fs if the workers have them",
                (char *)paths->pdata[0]);
}

/* ---- Their real paths, and the links to them ---- */

bool roots_hold(const Shipment *shipment, const char *path) {
    for (size_t i = 0; i < shipment->n_roots; i++)
        if (path_is_within(path, shipment->roots[i]))
            return true;
    return false;
}

static int compare_lengths(const void *a, const void *b) {
    size_t first = strlen(*(const char *const *)a);
    size_t second = strlen(*(const char *const *)b);
    return first == second ? compare_string_pointers(a, b) : ORDER(first, second);
}

static bool set_roots(const GPtrArray *spelled, Shipment *shipment, GError **error) {
    g_autoptr(GPtrArray) roots = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < spelled->len; i++) {
        const char *path = spelled->pdata[i];
        g_ptr_array_add(roots, path_resolve(path));
        if (access(path, R_OK) != 0)
            return fail_errno(error, "cannot ship %s", path);
        if (path_is_reserved(roots->pdata[i]))
            return fail(error, ERROR_INVALID, "cannot ship %s: each worker needs its own", path);
    }
    g_ptr_array_sort(roots, compare_lengths); /* a root comes before those that it holds */
    for (guint i = 0; i < roots->len; i++)
        if (!roots_hold(shipment, roots->pdata[i]))
            MESSAGE_APPEND(shipment, roots, g_strdup(roots->pdata[i]));
    return true;
}

static bool has_link(const Shipment *shipment, const char *path) {
    for (size_t i = 0; i < shipment->n_links; i++)
        if (g_str_equal(shipment->links[i]->path, path))
            return true;
    return false;
}

/* A build knows its files by whichever path it was configured with. */
static void add_links_along(const char *path, Shipment *shipment) {
    g_autofree char *parent = g_path_get_dirname(path);
    if (g_str_equal(parent, path))
        return;
    add_links_along(parent, shipment);
    g_autofree char *real_parent = path_resolve(parent);
    g_autofree char *place = g_build_filename(real_parent, strrchr(path, '/') + 1, NULL);
    if (!g_file_test(place, G_FILE_TEST_IS_SYMLINK) || roots_hold(shipment, place) ||
        has_link(shipment, place))
        return;
    ShippedLink *link = MESSAGE_NEW(shipped_link);
    link->target = path_resolve(place);
    link->path = g_steal_pointer(&place);
    MESSAGE_APPEND(shipment, links, link);
}

static void add_links_to(const char *path, Shipment *shipment) {
    g_autofree char *real = path_resolve(path);
    if (!g_str_equal(real, path) && roots_hold(shipment, real))
        add_links_along(path, shipment);
}

bool roots_choose(const JobSpec *spec, const char *const *named, Shipment *shipment,
                  GError **error) {
    g_autoptr(GPtrArray) paths = paths_of(spec);
    g_autoptr(GPtrArray) roots = g_ptr_array_new_with_free_func(g_free);
    if (!named && !add_usual_roots(paths, roots, error))
        return false;
    for (; named && *named; named++)
        g_ptr_array_add(roots, g_canonicalize_filename(*named, NULL));
    const SuiteSpec *suite = spec->suite;
    for (size_t i = 0; suite->kind == SUITE_KIND__COMMANDS && i < suite->n_paths; i++)
        g_ptr_array_add(roots, g_strdup(suite->paths[i]));
    for (size_t i = 0; i < suite->n_roots; i++) /* a file goes without the project around it */
        if (g_file_test(suite->roots[i], G_FILE_TEST_IS_REGULAR) &&
            !is_of_the_system(suite->roots[i]))
            g_ptr_array_add(roots, g_strdup(suite->roots[i]));
    for (size_t i = 0; spec->reuse && i < spec->reuse->n_bundles; i++)
        g_ptr_array_add(roots, g_strdup(spec->reuse->bundles[i]));
    if (!set_roots(roots, shipment, error))
        return false;
    g_ptr_array_add(paths, g_strdup(spec->directory));
    g_ptr_array_extend_and_steal(paths, g_steal_pointer(&roots));
    for (guint i = 0; i < paths->len; i++)
        add_links_to(paths->pdata[i], shipment);
    return true;
}
