#include "coverage/report/programs.h"

static const char *module_path(const Bundle *bundle, guint module) {
    return g_array_index(bundle->modules, BundleModule, module).path;
}

static char *plain_name(const GRegex *version, const char *path) {
    g_autofree char *name = g_path_get_basename(path);
    return g_regex_replace_literal(version, name, -1, 0, "", 0, NULL);
}

/* Shards name one program many times, so each path counts once. */
static void tally(GHashTable *counts, const GRegex *version, const Bundle *bundle, int step) {
    g_autoptr(GHashTable) paths = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < bundle->modules->len; i++) {
        if (!g_hash_table_add(paths, (char *)module_path(bundle, i)))
            continue;
        char *name = plain_name(version, module_path(bundle, i));
        int count = GPOINTER_TO_INT(g_hash_table_lookup(counts, name));
        g_hash_table_insert(counts, name, GINT_TO_POINTER(count + step));
    }
}

bool *programs_missing(const Bundle *before, const Bundle *now) {
    g_autoptr(GRegex) version =
        g_regex_new("-[0-9a-f]{16}|[-.][0-9][0-9.]*(git)?(?=$|\\.so)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GHashTable) fewer = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    tally(fewer, version, before, 1);
    tally(fewer, version, now, -1);
    bool *missing = g_new0(bool, before->modules->len + 1);
    for (guint i = 0; i < before->modules->len; i++) {
        g_autofree char *name = plain_name(version, module_path(before, i));
        missing[i] = GPOINTER_TO_INT(g_hash_table_lookup(fewer, name)) > 0;
    }
    return missing;
}

const char *program_that_took(const Bundle *before, const bool *missing, const BundleFile *file) {
    const char *program = NULL;
    for (guint i = file->first_part; i < file->first_part + file->part_count; i++) {
        uint32_t module = g_array_index(before->parts, BundlePart, i).module;
        if (!missing[module])
            return NULL;
        program = program ? program : module_path(before, module);
    }
    return program;
}
