#include "worker/suites/define.h"

#include "worker/suites/suite.h"

#include <unistd.h>

Definition *suite_define(const JobSpec *job, void *suite, const char *recipe) {
    Definition *definition = definition_new();
    definition_add_number(definition, DEFINITION_RUNNER, job->suite->kind);
    definition_add(definition, DEFINITION_FOLDER_OF_WORK, job->directory);
    definition_add_number(definition, DEFINITION_TIMEOUT, job->timeout_ms);
    definition_add_number(definition, DEFINITION_PROPERTIES, geteuid() == 0);
    suite_type(job->suite->kind)->define(suite, recipe, definition);
    return definition;
}

void define_program(Definition *definition, const Program *program) {
    const char *name = program->argv[0];
    g_autofree char *found = strchr(name, '/') ? NULL : g_find_program_in_path(name);
    g_auto(GStrv) own_env = program->env ? NULL : g_get_environ();
    definition_add(definition, DEFINITION_COMMAND, found);
    definition_add_words(definition, DEFINITION_COMMAND, program->argv);
    definition_add(definition, DEFINITION_FOLDER_OF_WORK, program->directory);
    definition_add_number(definition, DEFINITION_TIMEOUT, program->timeout_ms);
    definition_add_environment(definition, own_env ? (const char *const *)own_env : program->env);
}

void define_unknown(Definition *definition) {
    definition->obstacle = "the test is missing from a worker's copy of the suite";
}
