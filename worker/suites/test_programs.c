#include "worker/suites/test_programs.h"

#include <unistd.h>

void *test_programs_open(const JobSpec *job, Attempt *attempt G_GNUC_UNUSED, GError **error) {
    for (size_t i = 0; i < job->suite->n_paths; i++) {
        if (access(job->suite->paths[i], X_OK) != 0) {
            fail_errno(error, "cannot run %s", job->suite->paths[i]);
            return NULL;
        }
    }
    return job->suite;
}

void test_programs_add_case(Listing *listing, const SuiteSpec *spec, size_t program,
                            const char *name, const char *selector) {
    g_autofree char *file = g_path_get_basename(spec->paths[program]);
    g_autofree char *full_name = g_strconcat(file, " :: ", name, NULL);
    g_autofree char *recipe = recipe_new(program, selector);
    listing_add(listing, spec->n_paths > 1 ? full_name : name, recipe);
}

void test_programs_add_cases(Listing *listing, const SuiteSpec *spec, size_t program, GStrv names) {
    for (char **name = names; *name; name++)
        test_programs_add_case(listing, spec, program, *name, *name);
}

const char *test_programs_find_case(const SuiteSpec *spec, const char *recipe,
                                    const char **program) {
    size_t index;
    const char *name = recipe_split(recipe, &index);
    *program = index < spec->n_paths ? spec->paths[index] : "";
    return name;
}

void test_programs_judge_silent_exit(Attempt *attempt) {
    attempt_judge(attempt, VERDICT__FAILED, "UNRESOLVED");
    output_remark(&attempt->output, "the program exited with 0 without reporting on this test");
}
