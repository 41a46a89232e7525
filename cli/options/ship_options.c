#include "cli/options/ship_options.h"

#include "cli/options/options.h"

GOptionGroup *ship_options_group(ShipOptions *options) {
    const GOptionEntry entries[] = {
        {"ship", 0, OPTION_PATH, G_OPTION_ARG_FILENAME_ARRAY, &options->roots,
         "Send all of DIR; the workers show it at the same path", "DIR"},
        {"ship-exclude", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->excluded,
         "Do not send the files and folders that match", "GLOB"},
        {"no-preflight", 0, 0, G_OPTION_ARG_NONE, &options->no_preflight,
         "Run the tests even where a shipped program could not start", NULL},
        {"shared-fs", 0, 0, G_OPTION_ARG_NONE, &options->shared_fs,
         "Send nothing: the workers have the same files at the same paths", NULL},
        G_OPTION_ENTRY_NULL,
    };
    return options_group("files", "The files:", "Show the options for shipping files", entries,
                         NULL);
}

bool ship_options_check(const ShipOptions *options, GError **error) {
    if (options->roots && g_strv_contains((const char *const *)options->roots, ""))
        return fail(error, ERROR_INVALID,
                    "--ship was given an empty name; for this folder, say '.'");
    return !options->shared_fs || !options->roots ||
           fail(error, ERROR_INVALID, "give --ship or --shared-fs, not both");
}
