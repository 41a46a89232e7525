#include "client/suites/rust.h"

#include "shared/os/files.h"

#include <string.h>

json_t *cargo_metadata(const SuiteSpec *spec, const char *folder, GError **error) {
    g_autoptr(GStrvBuilder) command = runner_command(spec, "cargo");
    g_strv_builder_add_many(command, "metadata", "--format-version=1", "--no-deps", NULL);
    g_autofree char *text = NULL;
    if (!tool_run(command, (ToolRun){.directory = folder, .printed = &text}, error))
        return NULL;
    json_error_t cause;
    json_t *metadata = json_loads(text, 0, &cause);
    if (!metadata)
        fail(error, ERROR_INVALID, "cannot read what 'cargo metadata' printed: %s", cause.text);
    return metadata;
}

static bool names_file(Bytes program, const char *name) {
    return program.size > 0 && memmem(program.data, program.size, name, strlen(name) + 1);
}

static void add_libraries_in(const char *folder, Bytes program, SuiteSpec *spec) {
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (g_pattern_match_simple("libstd-*.so", name) && names_file(program, name))
            MESSAGE_APPEND(spec, roots, g_build_filename(folder, name, NULL));
}

void rust_add_standard_library(SuiteSpec *spec, const DescribedTest *program) {
    g_autoptr(GBytes) file = map_file(program->command[0], NULL);
    for (size_t i = 0; file && i < program->n_env; i++) {
        if (!g_str_has_prefix(program->env[i], "LD_LIBRARY_PATH="))
            continue;
        g_auto(GStrv) folders = g_strsplit(strchr(program->env[i], '=') + 1, ":", -1);
        for (char **folder = folders; *folder; folder++)
            if (g_path_is_absolute(*folder))
                add_libraries_in(*folder, bytes_of(file), spec);
    }
}
