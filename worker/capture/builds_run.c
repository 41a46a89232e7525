#include "worker/capture/builds_run.h"

#include "proto/message.h"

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

/* It may have replaced a program that counts. If it is not instrumented, nothing else shows that.
 */
static void add_newcomer(const char *path, Collected *collected) {
    ProgramBuild *build = MESSAGE_NEW(program_build);
    build->path = g_strdup(path);
    build->made_during_job = true;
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
        if (made_ns > settings->began_ns)
            add_newcomer(launched->pdata[i], collected);
        else if (made_ns)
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

/* A test may build and run several programs under one name, of which only the last is left. */
static bool was_replaced(const Collected *collected, const ModuleUse *module,
                         const Binary *binary) {
    if (*module->build_id)
        return !g_str_equal(module->build_id, binary_facts(binary)->build_id);
    for (size_t i = 0; i < collected->n_modules; i++) {
        const ModuleUse *other = collected->modules[i];
        if (g_str_equal(other->path, module->path) &&
            !bytes_equal(BYTES_OF_FIELD(other->id), BYTES_OF_FIELD(module->id)))
            return true;
    }
    return false;
}

Binary *builds_open_module(const Collected *collected, const ModuleUse *module, GError **error) {
    if (!g_file_test(module->path, G_FILE_TEST_EXISTS)) {
        fail(error, ERROR_FAILED, "its file was gone when the test ended");
        return NULL;
    }
    g_autoptr(Binary) binary = binary_open(module->path, error);
    if (binary && was_replaced(collected, module, binary)) {
        fail(error, ERROR_FAILED, "its file had been replaced when the test ended");
        return NULL;
    }
    return g_steal_pointer(&binary);
}
