#include "cli/options/options.h"

#include <math.h>

/* GLib does not show a parser's entries. A process has one parser. */
static GSList *known_entries;

GOptionContext *options_new(const Usage *usage, const GOptionEntry *entries) {
    GOptionContext *context = g_option_context_new(usage->arguments);
    g_option_context_set_summary(context, usage->summary);
    g_autofree char *examples = g_strconcat("Examples:\n", usage->examples, NULL);
    g_option_context_set_description(context, examples);
    GOptionGroup *main_group = g_option_group_new(NULL, NULL, NULL, NULL, NULL);
    g_option_context_set_main_group(context, main_group);
    if (entries)
        options_add(main_group, entries);
    return context;
}

void options_add(GOptionGroup *group, const GOptionEntry *entries) {
    g_option_group_add_entries(group, entries);
    for (const GOptionEntry *entry = entries; entry->long_name; entry++)
        known_entries = g_slist_prepend(known_entries, g_memdup2(entry, sizeof *entry));
}

GOptionGroup *options_group(const char *name, const char *title, const char *help,
                            const GOptionEntry *entries, void *data) {
    GOptionGroup *group = g_option_group_new(name, title, help, data, NULL);
    options_add(group, entries);
    return group;
}

const GOptionEntry *options_find(const char *name) {
    for (const GSList *each = known_entries; each && name && *name; each = each->next) {
        const GOptionEntry *entry = each->data;
        if (g_str_equal(name, entry->long_name) || (name[0] == entry->short_name && !name[1]))
            return entry;
    }
    return NULL;
}

bool options_ask_for_help(char **argv) {
    for (char **word = argv + 1; *word && !g_str_equal(*word, "--"); word++)
        if (g_str_equal(*word, "--help") || g_str_equal(*word, "-h"))
            return true;
    return false;
}

/* GLib does not take "-j8". Returns the words with that spelled out; the caller frees them. */
static GStrv spell_out_numbers(char **argv) {
    GStrv words = g_strdupv(argv);
    for (char **word = words + 1; *word && !g_str_equal(*word, "--"); word++) {
        const char *text = *word;
        if (text[0] != '-' || !text[1] || !g_ascii_isdigit(text[2]))
            continue;
        const GOptionEntry *entry = options_find((const char[]){text[1], '\0'});
        if (entry && entry->arg == G_OPTION_ARG_INT) {
            g_autofree char *given = g_steal_pointer(word);
            *word = g_strconcat("--", entry->long_name, "=", given + 2, NULL);
        }
    }
    return words;
}

void options_each_given(char **argv, OptionVisitor *visit, void *context) {
    for (char **word = argv + 1; *word && !g_str_equal(*word, "--"); word++) {
        if (**word != '-' || !(*word)[1])
            continue;
        const char *name = *word + (g_str_has_prefix(*word, "--") ? 2 : 1);
        g_auto(GStrv) parts = g_strsplit(name, "=", 2);
        const GOptionEntry *entry = options_find(parts[0]);
        if (!entry)
            continue;
        const char *value = parts[1] ? strchr(name, '=') + 1 : NULL;
        if (!value && word[1] && entry->arg != G_OPTION_ARG_NONE &&
            !(entry->flags & G_OPTION_FLAG_OPTIONAL_ARG))
            value = *++word;
        visit(entry, value, context);
    }
}

static void warn_of_second_file(const GOptionEntry *entry, const char *value, void *seen) {
    const char *earlier = g_hash_table_lookup(seen, entry);
    if (entry->arg != G_OPTION_ARG_FILENAME || !value)
        return;
    if (earlier && !g_str_equal(earlier, value))
        g_printerr("covfarm: warning: --%s takes one value, so '%s' is used and '%s' is not\n",
                   entry->long_name, value, earlier);
    g_hash_table_insert(seen, (void *)entry, (void *)value);
}

bool options_parse(GOptionContext *context, int argc, char **argv, GError **error) {
    g_auto(GStrv) spelled = spell_out_numbers(argv);
    g_autofree char **words = g_memdup2(spelled, sizeof(char *) * ((size_t)argc + 1));
    if (options_ask_for_help(argv))
        words[1] = "--help-all"; /* or GLib would hide the groups of options */
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    options_each_given(spelled, warn_of_second_file, seen);
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse(context, &argc, &words, &cause))
        return fail(error, ERROR_INVALID, "%s; see '%s --help'", cause->message, g_get_prgname());
    if (argc > 1)
        return fail(error, ERROR_INVALID, "unexpected argument '%s'; see '%s --help'", words[1],
                    g_get_prgname());
    return true;
}

bool option_within(const char *option, int value, int least, int most, GError **error) {
    return (value >= least && value <= most) ||
           fail(error, ERROR_INVALID, "%s takes a number from %d to %d, not %d", option, least,
                most, value);
}

bool option_seconds(const char *option, double seconds, Millis *span, GError **error) {
    if (!(seconds >= 0)) {
        fail(error, ERROR_INVALID, "%s takes a number of seconds, not %g", option, seconds);
        return false;
    }
    *span = (Millis)ceil(MIN(seconds, LONGEST_OPTION_S) * 1000);
    return true;
}

bool option_gigabytes(const char *option, double gigabytes, uint64_t *bytes, GError **error) {
    if (!(gigabytes > 0)) {
        fail(error, ERROR_INVALID, "%s takes a number of gigabytes above 0, not %g", option,
             gigabytes);
        return false;
    }
    *bytes = (uint64_t)(MIN(gigabytes, 1e9) * 1e9);
    return true;
}

bool option_folder(const char *option, const char *path, GError **error) {
    return !path || g_file_test(path, G_FILE_TEST_IS_DIR) ||
           fail(error, ERROR_INVALID, "%s: there is no folder %s", option, path);
}

bool option_regex(const char *option, const char *pattern, GError **error) {
    g_autoptr(GError) cause = NULL;
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, &cause);
    return regex ||
           fail(error, ERROR_INVALID, "%s is not a regular expression: %s", option, cause->message);
}
