#include "cli/options.h"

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
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse(context, &argc, &words, &cause))
        return fail(error, EXIT_USAGE, "%s; see '%s --help'", cause->message, g_get_prgname());
    if (argc > 1)
        return fail(error, EXIT_USAGE, "unexpected argument '%s'; see '%s --help'", words[1],
                    g_get_prgname());
    return true;
}
