#include "client/merge/inputs.h"

#include "shared/base/error.h"
#include "shared/os/files.h"
#include "shared/os/walk.h"

#include <sys/stat.h>

static void input_clear(gpointer input) {
    g_free(((MergeInput *)input)->path);
}

GArray *merge_inputs_new(void) {
    GArray *inputs = g_array_new(FALSE, FALSE, sizeof(MergeInput));
    g_array_set_clear_func(inputs, input_clear);
    return inputs;
}

static bool is_file(const char *path, const struct stat *file) {
    struct stat status;
    return stat(path, &status) == 0 && status.st_dev == file->st_dev &&
           status.st_ino == file->st_ino;
}

/* Such as all.profdata.earlier, which a job leaves when it sets a profile aside. */
static bool is_leftover(const char *path) {
    g_autofree char *name = g_path_get_basename(path);
    return strstr(name, ".profdata.") != NULL;
}

bool merge_inputs_add(GArray *inputs, const char *path, uint64_t weight, const char *output,
                      GError **error) {
    if (!g_file_test(path, G_FILE_TEST_IS_DIR)) {
        MergeInput input = {g_strdup(path), weight, false};
        g_array_append_val(inputs, input);
        return true;
    }
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    if (!find_files(path, true, files, error))
        return false;
    struct stat earlier;
    bool output_exists = stat(output, &earlier) == 0;
    for (guint i = 0; i < files->len; i++) {
        const char *file = files->pdata[i];
        bool named = g_str_has_suffix(file, ".profraw") || g_str_has_suffix(file, ".profdata");
        if ((output_exists && is_file(file, &earlier)) || (!named && is_leftover(file)))
            continue;
        MergeInput input = {g_strdup(file), weight, !named};
        g_array_append_val(inputs, input);
    }
    return true;
}

bool merge_inputs_add_weighted(GArray *inputs, const char *entry, const char *output,
                               GError **error) {
    g_auto(GStrv) parts = g_strsplit(entry, ",", 2);
    guint64 weight;
    if (g_strv_length(parts) != 2 ||
        !g_ascii_string_to_unsigned(g_strstrip(parts[0]), 10, 1, UINT64_MAX, &weight, NULL))
        return fail(error, ERROR_INVALID,
                    "expected WEIGHT,FILE with a weight of 1 or more, not '%s'", entry);
    return merge_inputs_add(inputs, g_strchug(parts[1]), weight, output, error);
}

bool merge_inputs_add_list(GArray *inputs, const char *list, const char *output, GError **error) {
    g_auto(GStrv) lines = read_list_file(list, error);
    for (char **line = lines; line && *line; line++) {
        bool weighted = (*line)[strspn(*line, "0123456789 \t")] == ',';
        if (!(weighted ? merge_inputs_add_weighted(inputs, *line, output, error)
                       : merge_inputs_add(inputs, *line, 1, output, error))) {
            g_prefix_error(error, "%s: ", list);
            return false;
        }
    }
    return lines != NULL;
}
