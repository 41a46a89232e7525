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
} FolderWalk;

static void consider(FolderWalk *walk, const char *path) {
    if (!*path || g_hash_table_contains(walk->seen, path))
        return;
    char *kept = g_strdup(path);
    g_hash_table_add(walk->seen, kept);
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        g_queue_push_tail(&walk->folders, kept);
    else if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
        binary_index_add(walk->index, path, NULL);
}

/* A program's libraries are usually beside it, or in ../lib. */
static void consider_program(FolderWalk *walk, const char *name) {
    g_autofree char *path = g_find_program_in_path(name);
    if (!path)
        return;
    consider(walk, path);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *libraries = g_canonicalize_filename("../lib", folder);
    if (!g_str_has_prefix(path, "/usr/bin/") && !g_str_has_prefix(path, "/bin/")) {
        consider(walk, folder);
        consider(walk, libraries);
    }
}

static void consider_commands(FolderWalk *walk, char *const *commands, size_t count) {
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < count; i++) {
        g_auto(GStrv) words = NULL;
        if (!g_shell_parse_argv(commands[i], NULL, &words, NULL))
            continue;
        for (char **word = words; *word; word++)
            if (g_hash_table_add(names, g_strdup(*word)))
                consider_program(walk, *word);
    }
}

static void consider_suite(FolderWalk *walk, const SuiteSpec *suite) {
    consider_program(walk, suite->program);
    consider_commands(walk, suite->commands, suite->n_commands);
    for (size_t i = 0; i < suite->n_paths; i++) {
        consider(walk, suite->paths[i]);
        consider_program(walk, suite->paths[i]);
        g_auto(GStrv) commands =
            suite->kind == SUITE_KIND__COMMANDS ? read_list_file(suite->paths[i], NULL) : NULL;
        if (commands)
            consider_commands(walk, commands, g_strv_length(commands));
    }
}

static void read_folder(FolderWalk *walk, const char *folder) {
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries)); walk->entries++) {
        const char *name = entry->d_name;
        if (g_str_equal(name, ".") || g_str_equal(name, "..") || g_str_equal(name, ".git"))
            continue;
        g_autofree char *path = g_build_filename(folder, name, NULL);
        bool may_be_module = strstr(name, ".so") || access(path, X_OK) == 0;
        if (may_be_module && !(entry->d_type == DT_LNK && g_file_test(path, G_FILE_TEST_IS_DIR)))
            consider(walk, path);
    }
    closedir(entries);
}

GStrv owners_near_job(const OpenJob *job, const RawProfile *raw) {
    g_autoptr(BinaryIndex) index = binary_index_new();
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FolderWalk walk = {.index = index, .seen = seen, .folders = G_QUEUE_INIT};
    consider(&walk, job->spec->directory);
    consider_suite(&walk, job->spec->suite);
    while (walk.folders.length > 0 && walk.entries < ENTRY_LIMIT)
        read_folder(&walk, g_queue_pop_head(&walk.folders));
    g_queue_clear(&walk.folders);
    return binary_index_owners(index, raw);
}
