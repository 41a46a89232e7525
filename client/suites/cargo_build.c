#include "client/suites/cargo_build.h"

#include "shared/base/json.h"
#include "shared/base/order.h"
#include "shared/os/paths.h"

#include <string.h>

/* What follows the package's name in the names of a target's tests. A library adds nothing. */
static char *name_of_target(const json_t *target) {
    const char *kind = json_string_value(json_array_get(json_object_get(target, "kind"), 0));
    static const char *const folders[][2] = {
        {"test", "tests"}, {"bin", "bin"}, {"example", "examples"}, {"bench", "benches"}};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
        if (g_strcmp0(kind, folders[i][0]) == 0)
            return g_strconcat("/", folders[i][1], "/", json_text_at(target, "name"), NULL);
    return g_strdup("");
}

static void read_message(const json_t *message, CargoBuild *build) {
    const char *reason = json_text_at(message, "reason");
    GPtrArray *folders =
        strstr(json_text_at(message, "package_id"), "path+file://") ? build->local : build->foreign;
    if (g_str_equal(reason, "build-script-executed"))
        g_ptr_array_add(folders, g_strdup(json_text_at(message, "out_dir")));
    if (!g_str_equal(reason, "compiler-artifact"))
        return;
    g_ptr_array_add(folders, g_path_get_dirname(json_text_at(message, "manifest_path")));
    const char *program = json_text_at(message, "executable");
    if (*program && json_is_true(json_object_get(json_object_get(message, "profile"), "test")))
        g_hash_table_insert(build->test_names, g_strdup(program),
                            name_of_target(json_object_get(message, "target")));
}

CargoBuild cargo_build_read(const char *messages) {
    CargoBuild build = {g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                        g_ptr_array_new_with_free_func(g_free),
                        g_ptr_array_new_with_free_func(g_free)};
    g_autofree char *text = g_strdup(messages);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        json_auto_t *message = json_loads(line, 0, NULL);
        read_message(message, &build);
    }
    g_ptr_array_sort(build.local, compare_string_pointers);
    return build;
}

void cargo_build_clear(CargoBuild *build) {
    g_hash_table_unref(build->test_names);
    g_ptr_array_unref(build->local);
    g_ptr_array_unref(build->foreign);
}

static bool holds_any(const char *folder, const GPtrArray *paths) {
    for (guint i = 0; i < paths->len; i++)
        if (path_is_within(paths->pdata[i], folder))
            return true;
    return false;
}

/* Adds the folder, or if it holds some of `left_out`, the folders and Rust files around those. */
static void add_all_but(const char *path, const GPtrArray *left_out, GPtrArray *own) {
    if (path_is_within_any(path, own) ||
        g_ptr_array_find_with_equal_func((GPtrArray *)left_out, path, g_str_equal, NULL))
        return;
    if (!holds_any(path, left_out)) {
        g_ptr_array_add(own, g_strdup(path));
        return;
    }
    g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *child = g_build_filename(path, name, NULL);
        if (*name != '.' &&
            (g_str_has_suffix(name, ".rs") || g_file_test(child, G_FILE_TEST_IS_DIR)))
            add_all_but(child, left_out, own);
    }
}

static void set_own_sources(const CargoBuild *build, const char *workspace, const char *target,
                            SuiteSpec *spec) {
    /* Whole folders, such as vendor/, are left out where that loses nothing: the list stays short.
     */
    g_autoptr(GPtrArray) left_out = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < build->foreign->len; i++) {
        const char *folder = build->foreign->pdata[i];
        g_autofree char *parent = g_path_get_dirname(folder);
        if (path_is_within(folder, target))
            folder = target;
        else if (!holds_any(parent, build->local))
            folder = parent;
        g_ptr_array_add(left_out, g_strdup(folder));
    }
    g_autoptr(GPtrArray) own = g_ptr_array_new_with_free_func(g_free);
    add_all_but(workspace, left_out, own);
    for (guint i = 0; i < build->local->len; i++)
        add_all_but(build->local->pdata[i], left_out, own);
    g_ptr_array_sort(own, compare_string_pointers);
    for (guint i = 0; i < own->len; i++)
        MESSAGE_APPEND(spec, own_sources, g_strdup(own->pdata[i]));
}

void cargo_build_set_folders(const CargoBuild *build, const char *workspace, const char *target,
                             SuiteSpec *spec) {
    g_autoptr(GPtrArray) roots = g_ptr_array_new();
    g_ptr_array_add(roots, (void *)workspace);
    g_ptr_array_add(roots, (void *)target);
    for (guint i = 0; i < build->local->len; i++)
        if (!path_is_within_any(build->local->pdata[i], roots))
            g_ptr_array_add(roots, build->local->pdata[i]);
    for (guint i = 0; i < roots->len; i++)
        MESSAGE_APPEND(spec, roots, g_strdup(roots->pdata[i]));
    if (build->foreign->len > 0)
        set_own_sources(build, workspace, target, spec);
}
