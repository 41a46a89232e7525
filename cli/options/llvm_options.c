#include "cli/options/llvm_options.h"

#include "cli/options/options.h"
#include "client/claims.h"
#include "shared/os/files.h"

/* Appends the word as GLib wants it; a flag that is set to false is dropped. */
static bool add_respelled(GPtrArray *words, const char *word, GError **error) {
    static const char *const yes[] = {"true", "True", "TRUE", "1", NULL};
    static const char *const no[] = {"false", "False", "FALSE", "0", NULL};
    g_auto(GStrv) parts = g_strsplit(word + strspn(word, "-"), "=", 2);
    const GOptionEntry *entry = *word == '-' ? options_find(parts[0]) : NULL;
    if (!entry)
        g_ptr_array_add(words, g_strdup(word));
    else if (parts[1] && entry->arg != G_OPTION_ARG_NONE)
        g_ptr_array_add(words, g_strconcat("--", entry->long_name, "=", parts[1], NULL));
    else if (!parts[1] || g_strv_contains(yes, parts[1]))
        g_ptr_array_add(words, g_strconcat("--", entry->long_name, NULL));
    else if (!g_strv_contains(no, parts[1]))
        return fail(error, ERROR_INVALID, "--%s is true or false, not '%s'", entry->long_name,
                    parts[1]);
    return true;
}

static GStrv expand_response_files(char **argv, GError **error) {
    g_autoptr(GStrvBuilder) expanded = g_strv_builder_new();
    for (char **word = argv; *word; word++) {
        if (**word != '@' || !g_file_test(*word + 1, G_FILE_TEST_EXISTS)) {
            g_strv_builder_add(expanded, *word);
            continue;
        }
        g_auto(GStrv) lines = read_list_file(*word + 1, error);
        if (!lines || !claim_input(*word + 1, "a list of arguments", error))
            return NULL;
        for (char **line = lines; *line; line++) {
            g_auto(GStrv) words = NULL;
            if (!g_shell_parse_argv(*line, NULL, &words, error)) {
                g_prefix_error(error, "%s: ", *word + 1);
                return NULL;
            }
            g_strv_builder_addv(expanded, (const char **)words);
        }
    }
    return g_strv_builder_end(expanded);
}

bool llvm_options_parse(GOptionContext *context, char **argv, GError **error) {
    g_auto(GStrv) expanded = expand_response_files(argv, error);
    if (!expanded)
        return false;
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    char **word = expanded;
    for (; *word && !g_str_equal(*word, "--"); word++)
        if (!add_respelled(words, *word, error))
            return false;
    for (; *word; word++)
        g_ptr_array_add(words, g_strdup(*word));
    g_ptr_array_add(words, NULL);
    return options_parse(context, (int)words->len - 1, (char **)words->pdata, error);
}
