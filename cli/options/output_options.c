#include "cli/options/output_options.h"

#include "cli/options/options.h"

GOptionGroup *output_options_group(Outputs *outputs) {
    GOptionEntry entries[OUTPUT_KINDS + 1] = {0};
    for (OutputKind kind = 0; kind < OUTPUT_KINDS; kind++) {
        const OutputType *type = &output_types[kind];
        entries[kind] = (GOptionEntry){type->option,
                                       type->letter,
                                       OPTION_PATH,
                                       G_OPTION_ARG_FILENAME,
                                       &outputs->paths[kind],
                                       type->help,
                                       type->is_folder ? "DIR" : "FILE"};
    }
    return options_group("outputs", "The outputs:", "Show the options for outputs", entries, NULL);
}
