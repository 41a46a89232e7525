#include "shared/llvm/lit_program.h"

#include <glob.h>
#include <string.h>
#include <unistd.h>

static char *find_in_build_tree(const char *path) {
    g_autofree char *folder = g_strdup(path);
    for (char *slash = folder + strlen(folder); slash; slash = strrchr(folder, '/')) {
        *slash = '\0';
        g_autofree char *program = g_strconcat(folder, "/bin/llvm-lit", NULL);
        if (g_file_test(program, G_FILE_TEST_IS_REGULAR))
            return g_steal_pointer(&program);
    }
    return NULL;
}

static char *find_packaged(void) {
    glob_t found = {0};
    glob("/usr/lib/llvm-*/{build/utils/lit/lit.py,bin/lit}", GLOB_BRACE, NULL, &found);
    const char *newest = NULL;
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (!newest || strverscmp(found.gl_pathv[i], newest) > 0)
            newest = found.gl_pathv[i];
    char *program = g_strdup(newest);
    globfree(&found);
    return program;
}

char *lit_find_program(const SuiteSpec *spec, GError **error) {
    if (*spec->program) {
        char *named = strchr(spec->program, '/') && access(spec->program, R_OK) == 0
                          ? g_strdup(spec->program)
                          : g_find_program_in_path(spec->program);
        if (!named)
            fail(error, ERROR_INVALID, "--lit-program: there is no program %s", spec->program);
        return named;
    }
    char *program = spec->n_paths ? find_in_build_tree(spec->paths[0]) : NULL;
    program = program ? program : g_find_program_in_path("lit");
    program = program ? program : g_find_program_in_path("llvm-lit");
    program = program ? program : find_packaged();
    if (!program)
        fail(error, ERROR_INVALID, "cannot find lit: name it with --lit-program");
    return program;
}
