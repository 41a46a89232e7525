#include "client/ship/named.h"

#include "shared/base/order.h"
#include "shared/os/files.h"

static void add_first_words(char *const *commands, size_t count, const char *folder,
                            GHashTable *named) {
    for (size_t i = 0; i < count; i++) {
        g_auto(GStrv) words = NULL;
        g_shell_parse_argv(commands[i], NULL, &words, NULL);
        char **word = words;
        while (word && *word && strchr(*word, '='))
            word++;
        if (word && *word && strchr(*word, '/'))
            g_hash_table_add(named, g_canonicalize_filename(*word, folder));
    }
}

static void add_program_of(const DescribedTest *test, const char *job_folder, GHashTable *named) {
    g_autofree char *folder = g_canonicalize_filename(test->directory, job_folder);
    char **command = test->command;
    if (test->n_command == 3 && g_str_equal(command[0], "/bin/sh") && g_str_equal(command[1], "-c"))
        add_first_words(&command[2], 1, folder, named);
    else if (test->n_command > 0 && strchr(command[0], '/'))
        g_hash_table_add(named, g_canonicalize_filename(command[0], folder));
}

GPtrArray *programs_named_by(const JobSpec *spec) {
    const SuiteSpec *suite = spec->suite;
    g_autoptr(GHashTable) named = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (g_path_is_absolute(suite->program))
        g_hash_table_add(named, g_strdup(suite->program));
    add_first_words(suite->commands, suite->n_commands, spec->directory, named);
    for (size_t i = 0; i < suite->n_tests; i++)
        add_program_of(suite->tests[i], spec->directory, named);
    for (size_t i = 0; i < suite->n_paths; i++) {
        g_auto(GStrv) commands =
            suite->kind == SUITE_KIND__COMMANDS ? read_list_file(suite->paths[i], NULL) : NULL;
        if (commands)
            add_first_words(commands, g_strv_length(commands), spec->directory, named);
        if (suite->kind == SUITE_KIND__GTEST || suite->kind == SUITE_KIND__RUST_TEST)
            g_hash_table_add(named, g_strdup(suite->paths[i]));
    }
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter each;
    g_hash_table_iter_init(&each, named);
    for (char *path; g_hash_table_iter_next(&each, (void **)&path, NULL);)
        g_ptr_array_add(paths, g_strdup(path));
    g_ptr_array_sort(paths, compare_string_pointers);
    return paths;
}
