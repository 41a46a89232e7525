#include "worker/capture/builds_run.h"

#include "proto/message.h"
#include "shared/binary/binary.h"

static void add_build(Programs *programs, const char *path, int64_t made_ns, Collected *collected) {
    g_autoptr(Launchable) program = programs_look_up(programs, path, made_ns);
    for (size_t i = 0; i < collected->n_programs; i++)
        if (g_str_equal(collected->programs[i]->path, program->path))
            return;
    if (program->eligibility != MODULE_COUNTS)
        return;
    ProgramBuild *build = MESSAGE_NEW(program_build);
    build->path = g_strdup(program->path);
    build->build = g_strdup(program->build ? program->build : "");
    MESSAGE_APPEND(collected, programs, build);
}

void builds_run_describe(Programs *programs, const Settings *settings, const GPtrArray *launched,
                         Collected *collected) {
    for (size_t i = 0; i < collected->n_modules; i++) {
        ModuleUse *use = collected->modules[i];
        int64_t made_ns = use->id.len > 0 ? path_made_ns(settings, use->path) : 0;
        use->made_during_job = made_ns > settings->began_ns ||
                               g_str_equal(use->left_out, eligibility_text(MODULE_BUILT_BY_TEST));
        if (made_ns && !use->made_during_job)
            add_build(programs, use->path, made_ns, collected);
    }
    for (guint i = 0; i < launched->len; i++) {
        int64_t made_ns = path_made_ns(settings, launched->pdata[i]);
        if (made_ns && made_ns <= settings->began_ns)
            add_build(programs, launched->pdata[i], made_ns, collected);
    }
}

bool builds_check_instrumented(const JobSpec *spec, const Settings *settings, GError **error) {
    for (size_t i = 0; i < spec->n_programs; i++) {
        const char *path = spec->programs[i]->path;
        g_autoptr(Binary) binary =
            module_eligibility(settings, path, path_made_ns(settings, path)) == MODULE_COUNTS
                ? binary_open(path, NULL)
                : NULL;
        if (binary && !binary_facts(binary)->is_instrumented)
            return fail(error, ERROR_INVALID, "its %s is not instrumented, and the submitter's is",
                        path);
    }
    return true;
}
