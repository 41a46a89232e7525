#include "client/local_builds.h"

#include "client/ship/named.h"
#include "client/ship/roots.h"
#include "shared/binary/binary.h"
#include "shared/binary/platform.h"
#include "shared/os/descriptor.h"
#include "shared/os/paths.h"

#include <sys/stat.h>

enum {
    MOST_ENTRIES = 2 * 1000 * 1000, /* that are looked at; beyond them, the first worker decides */
    MOST_PROGRAMS = 10 * 1000,
};

static void add_if_instrumented(JobSpec *spec, const char *path) {
    g_autoptr(Binary) binary = binary_open(path, NULL);
    if (!binary || !binary_facts(binary)->is_linked || !binary_facts(binary)->is_instrumented)
        return;
    ProgramBuild *program = MESSAGE_NEW(program_build);
    program->path = g_strdup(path);
    program->build = binary_build(binary);
    MESSAGE_APPEND(spec, programs, program);
}

/* This spares a stat for most files of a source tree. */
static bool may_be_program(const char *name) {
    static const char *const others[] = {".c",     ".cc",   ".cpp",  ".h",     ".hpp", ".inc",
                                         ".ll",    ".mir",  ".s",    ".S",     ".td",  ".rs",
                                         ".swift", ".py",   ".o",    ".d",     ".txt", ".md",
                                         ".rst",   ".json", ".yaml", ".cmake", NULL};
    const char *suffix = strrchr(name, '.');
    return !suffix || !g_strv_contains(others, suffix);
}

static void add_under(JobSpec *spec, const char *path, size_t *entries) {
    g_autoptr(DIR) folder = opendir(path);
    if (!folder)
        add_if_instrumented(spec, path);
    for (const struct dirent *entry; folder && ++*entries < MOST_ENTRIES &&
                                     spec->n_programs < MOST_PROGRAMS &&
                                     (entry = readdir(folder));) {
        const char *name = entry->d_name;
        if (g_strv_contains((const char *[]){".", "..", ".git", NULL}, name) ||
            entry->d_type == DT_LNK || (entry->d_type == DT_REG && !may_be_program(name)))
            continue;
        g_autofree char *child = g_build_filename(path, name, NULL);
        struct stat status;
        if (lstat(child, &status) == 0 &&
            (S_ISDIR(status.st_mode) ||
             (S_ISREG(status.st_mode) && ((status.st_mode & S_IXUSR) || strstr(name, ".so")))))
            add_under(spec, child, entries);
    }
}

static void add_named(JobSpec *spec) {
    g_autoptr(GPtrArray) named = programs_named_by(spec);
    for (guint i = 0; i < named->len; i++) {
        g_autofree char *real = path_resolve(named->pdata[i]);
        bool is_listed = false;
        for (size_t j = 0; j < spec->n_programs && !is_listed; j++)
            is_listed = g_str_equal(spec->programs[j]->path, real);
        if (!is_listed)
            add_if_instrumented(spec, real);
    }
}

/* Programs of another platform may be meant to run under an emulator, on any worker. */
static void require_own_platform(JobSpec *spec) {
    g_autofree char **paths = g_new(char *, spec->n_programs);
    for (size_t i = 0; i < spec->n_programs; i++)
        paths[i] = spec->programs[i]->path;
    if (g_strcmp0(common_platform(paths, spec->n_programs), own_platform()) == 0)
        spec->platform = g_strdup(own_platform());
}

void local_builds_add(JobSpec *spec) {
    Shipment *shipment = MESSAGE_NEW(shipment);
    size_t entries = 0;
    if (roots_choose(spec, NULL, shipment, NULL))
        for (size_t i = 0; i < shipment->n_roots; i++)
            add_under(spec, shipment->roots[i], &entries);
    add_named(spec); /* these may lie elsewhere, or in a home folder, which is too wide to search */
    message_free(shipment);
    require_own_platform(spec);
}

void local_builds_suggest(JobSpec *spec) {
    g_autoptr(JobSpec) seen = MESSAGE_NEW(job_spec);
    seen->suite = message_copy(spec->suite);
    seen->directory = g_strdup(spec->directory);
    if (seen->suite->kind == SUITE_KIND__FOREGROUND) /* its programs lie around its folder too */
        seen->suite->kind = SUITE_KIND__COMMANDS;
    add_named(seen);
    if (spec->n_programs == 0)
        local_builds_add(seen);
    for (size_t i = 0; i < seen->n_programs; i++)
        MESSAGE_APPEND(spec->output, likely_programs, g_strdup(seen->programs[i]->path));
}
