#include "client/outputs.h"

#include "cli/options/options.h"
#include "client/claims.h"
#include "shared/os/files.h"

void outputs_clear(Outputs *outputs) {
    g_free(outputs->profile);
    g_free(outputs->summary);
    g_free(outputs->junit);
    g_free(outputs->per_module);
    g_free(outputs->per_test);
}

GOptionGroup *outputs_group(Outputs *outputs) {
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &outputs->profile,
         "The profile to write (default: " DEFAULT_PROFILE "; for wait, none)", "FILE"},
        {"summary", 0, 0, G_OPTION_ARG_FILENAME, &outputs->summary,
         "Write the counts, modules and problems as JSON", "FILE"},
        {"junit", 0, 0, G_OPTION_ARG_FILENAME, &outputs->junit, "Write the verdicts as JUnit XML",
         "FILE"},
        {"per-module", 0, 0, G_OPTION_ARG_FILENAME, &outputs->per_module,
         "Also write a profile for each executable and library", "DIR"},
        {"per-test", 0, 0, G_OPTION_ARG_FILENAME, &outputs->per_test,
         "Write an index of what each test reached, for tests-for and affected", "FILE"},
        G_OPTION_ENTRY_NULL,
    };
    return options_group("outputs", "The outputs:", "Show the options for outputs", entries, NULL);
}

GStrv outputs_paths(const Outputs *outputs) {
    const char *paths[] = {outputs->profile, outputs->summary, outputs->junit, outputs->per_test,
                           outputs->per_module};
    g_autoptr(GStrvBuilder) wanted = g_strv_builder_new();
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        if (paths[i])
            g_strv_builder_add(wanted, paths[i]);
    return g_strv_builder_end(wanted);
}

bool outputs_claim(const Outputs *outputs, GError **error) {
    g_auto(GStrv) paths = outputs_paths(outputs);
    for (char **path = paths; *path; path++)
        if (!claim_output(*path, error))
            return false;
    return true;
}

bool outputs_check(const Outputs *outputs, GError **error) {
    if (!outputs_claim(outputs, error))
        return false;
    g_auto(GStrv) paths = outputs_paths(outputs);
    for (char **path = paths; *path; path++) {
        bool is_folder = g_strcmp0(*path, outputs->per_module) == 0;
        if (!(is_folder ? check_writable_folder(*path, error) : check_writable(*path, error)))
            return false;
    }
    return true;
}
