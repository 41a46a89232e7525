#include "worker/capture/owners.h"

#include "shared/binary/search.h"
#include "shared/os/files.h"

#include <dirent.h>
#include <unistd.h>

enum {
    ENTRY_LIMIT = 500 * 1000
};

GStrv owners_among(const GPtrArray *suspects, const RawProfile *raw) {
    g_autoptr(BinaryIndex) index = binary_index_new();
    for (guint i = 0; i < suspects->len; i++)
        binary_index_add(index, suspects->pdata[i], NULL);
    return binary_index_owners(index, raw);
}

typedef struct {
    BinaryIndex *index;
    GHashTable *seen; /* owns the paths in `folders` */
    GQueue folders;
    size_t entries;
} Search;

static void consider(Search *search, const char *path) {
    if (!*path || g_hash_table_contains(search->seen, path))
        return;
    char *kept = g_strdup(path);
    g_hash_table_add(search->seen, kept);
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        g_queue_push_tail(&search->folders, kept);
    else if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
        binary_index_add(search->index, path, NULL);
}

/* A program's libraries are usually beside it, or in ../lib. */
static void consider_program(Search *search, const char *name) {
    g_autofree char *path = g_find_program_in_path(name);
    if (!path)
        return;
    consider(search, path);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *libraries = g_canonicalize_filename("../lib", folder);
    if (!g_str_has_prefix(path, "/usr/bin/") && !g_str_has_prefix(path, "/bin/")) {
        consider(search, folder);
        consider(search, libraries);
    }
}

static void consider_commands(Search *search, char *const *commands, size_t count) {
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < count; i++) {
        g_auto(GStrv) words = NULL;
        if (!g_shell_parse_argv(commands[i], NULL, &words, NULL))
            continue;
        for (char **word = words; *word; word++)
            if (g_hash_table_add(names, g_strdup(*word)))
                consider_program(search, *word);
    }
}

static void consider_suite(Search *search, const SuiteSpec *suite) {
    consider_program(search, suite->program);
    consider_commands(search, suite->commands, suite->n_commands);
    for (size_t i = 0; i < suite->n_paths; i++) {
        consider(search, suite->paths[i]);
        consider_program(search, suite->paths[i]);
        g_auto(GStrv) commands =
            suite->kind == SUITE_KIND__COMMANDS ? read_list_file(suite->paths[i], NULL) : NULL;
        if (commands)
            consider_commands(search, commands, g_strv_length(commands));
    }
}

static void read_folder(Search *search, const char *folder) {
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries)); search->entries++) {
        const char *name = entry->d_name;
        if (g_str_equal(name, ".") || g_str_equal(name, "..") || g_str_equal(name, ".git"))
            continue;
        g_autofree char *path = g_build_filename(folder, name, NULL);
        bool may_be_module = strstr(name, ".so") || access(path, X_OK) == 0;
        if (may_be_module && !(entry->d_type == DT_LNK && g_file_test(path, G_FILE_TEST_IS_DIR)))
            consider(search, path);
    }
    closedir(entries);
}

GStrv owners_near_job(const OpenJob *job, const RawProfile *raw) {
    g_autoptr(BinaryIndex) index = binary_index_new();
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Search search = {.index = index, .seen = seen, .folders = G_QUEUE_INIT};
    consider(&search, job->spec->directory);
    consider_suite(&search, job->spec->suite);
    while (search.folders.length > 0 && search.entries < ENTRY_LIMIT)
        read_folder(&search, g_queue_pop_head(&search.folders));
    g_queue_clear(&search.folders);
    return binary_index_owners(index, raw);
}
