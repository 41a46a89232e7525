#include "worker/doctor/doctor.h"

#include "worker/doctor/findings.h"
#include "worker/doctor/reusability.h"
#include "worker/doctor/room.h"
#include "worker/doctor/survey.h"
#include "worker/doctor/trial.h"

static void judge_tests(const Trial *trial, GPtrArray *findings) {
    if (trial->listed == 0)
        finding_add(findings, SEVERITY__FATAL, "the suite has no tests");
    else if (trial->tried == 0)
        finding_add(findings, SEVERITY__FATAL, "every test that was tried is skipped");
    else
        finding_add(findings, SEVERITY__NOTE, "the suite loads: %zu of its %zu tests were tried",
                    trial->tried, trial->listed);
    if (trial->failed > 0)
        finding_add(findings, SEVERITY__WARNING, "%zu of those failed, such as '%s'", trial->failed,
                    trial->first_failure);
}

/* The first problem of each kind stands for all. */
static void pass_on_problems(const Trial *trial, GPtrArray *findings) {
    g_autoptr(GHashTable) kinds = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < trial->problems->len; i++) {
        const Problem *problem = trial->problems->pdata[i];
        if (g_hash_table_add(kinds, problem->kind))
            finding_add(findings, MAX(problem->severity, SEVERITY__WARNING), "%s%s%s%s",
                        *problem->test ? "test '" : "", problem->test, *problem->test ? "': " : "",
                        problem->message);
    }
}

static void take_modules(const Trial *trial, GPtrArray *programs, GPtrArray *findings) {
    bool any_counts = false;
    for (guint i = 0; i < trial->modules->len; i++) {
        const ModuleUse *module = trial->modules->pdata[i];
        any_counts = any_counts || !*module->left_out;
        if (*module->left_out)
            finding_add(findings, SEVERITY__NOTE, "%s is left out: %s", module->path,
                        module->left_out);
        else if (g_file_test(module->path, G_FILE_TEST_IS_REGULAR))
            g_ptr_array_add(programs, g_strdup(module->path));
        else
            finding_add(findings, SEVERITY__WARNING,
                        "a program counts but cannot be examined (%s); name it after --program",
                        *module->path ? module->path : "it wrote a raw file that names no path");
    }
    if (!any_counts && trial->tried > 0)
        finding_add(
            findings, SEVERITY__FATAL,
            "none of those tests ran an instrumented program that counts; " HOW_TO_INSTRUMENT);
}

/* Returns the most that the spool held for one test. */
static uint64_t try_suite(const DoctorRequest *request, GPtrArray *programs, GPtrArray *findings) {
    g_auto(Trial) trial = {0};
    g_autoptr(GError) error = NULL;
    if (!trial_run(request, &trial, &error)) {
        finding_add(findings, SEVERITY__FATAL, "%s", error->message);
        return 0;
    }
    judge_tests(&trial, findings);
    pass_on_problems(&trial, findings);
    take_modules(&trial, programs, findings);
    return trial.spool_peak;
}

GPtrArray *doctor_examine(const DoctorRequest *request) {
    GPtrArray *findings = problem_array_new();
    g_autoptr(GPtrArray) programs = g_ptr_array_new_with_free_func(g_free);
    uint64_t spool_seen = request->suite ? try_suite(request, programs, findings) : 0;
    for (const char *const *path = request->paths; path && *path; path++)
        survey_find(*path, programs, findings);
    uint64_t spool_expected = survey_programs(programs, findings);
    reusability_check(programs, findings);
    room_check(request->spool_parent, MAX(spool_seen, spool_expected), request->slots, findings);
    return findings;
}
