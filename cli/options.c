#include "cli/options.h"

#include <math.h>

GOptionContext *options_new(const Usage *usage, const GOptionEntry *entries) {
    GOptionContext *context = g_option_context_new(usage->arguments);
    g_option_context_set_summary(context, usage->summary);
    g_autofree char *examples = g_strconcat("Examples:\n", usage->examples, NULL);
    g_option_context_set_description(context, examples);
    if (entries)
        g_option_context_add_main_entries(context, entries, NULL);
    return context;
}

bool options_parse(GOptionContext *context, int argc, char **argv, GError **error) {
    g_autofree char **words = g_memdup2(argv, sizeof(char *) * ((size_t)argc + 1));
    for (int i = 1; i < argc && !g_str_equal(words[i], "--"); i++)
        if (g_str_equal(words[i], "--help") || g_str_equal(words[i], "-h"))
            words[i] = "--help-all"; /* or GLib would hide the groups of options */
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse(context, &argc, &words, &cause))
        return fail(error, EXIT_USAGE, "%s; see '%s --help'", cause->message, g_get_prgname());
    if (argc > 1)
        return fail(error, EXIT_USAGE, "unexpected argument '%s'; see '%s --help'", words[1],
                    g_get_prgname());
    return true;
}

bool option_within(const char *option, int value, int least, int most, GError **error) {
    return (value >= least && value <= most) ||
           fail(error, EXIT_USAGE, "%s takes a number from %d to %d, not %d", option, least, most,
                value);
}

bool option_seconds(const char *option, double seconds, Millis *span, GError **error) {
    if (!(seconds >= 0)) {
        fail(error, EXIT_USAGE, "%s takes a number of seconds, not %g", option, seconds);
        return false;
    }
    *span = (Millis)ceil(MIN(seconds, LONGEST_OPTION_S) * 1000);
    return true;
}

bool option_folder(const char *option, const char *path, GError **error) {
    return !path || g_file_test(path, G_FILE_TEST_IS_DIR) ||
           fail(error, EXIT_USAGE, "%s: there is no folder %s", option, path);
}
