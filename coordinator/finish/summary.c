#include "coordinator/finish/summary.h"

#include "coordinator/finish/reuse.h"
#include "coordinator/finish/summary_tests.h"
#include "shared/base/json.h"
#include "shared/job/narrowing.h"
#include "shared/job/problem.h"
#include "shared/job/status_json.h"
#include "shared/job/summary_keys.h"

enum {
    FORMAT_VERSION = 1
};

static json_t *describe_tests(const JobStatus *status) {
    return json_pack("{s:i,s:i,s:i,s:i,s:i,s:i}", SUMMARY_TESTS_TOTAL, status->total,
                     SUMMARY_TESTS_PASSED, status->passed, SUMMARY_TESTS_FAILED, status->failed,
                     SUMMARY_TESTS_SKIPPED, status->skipped, SUMMARY_TESTS_NOT_RUN,
                     status->total - job_status_done(status), SUMMARY_TESTS_REUSED, status->reused);
}

json_t *summary_of_modules(const Job *job, bool counted) {
    json_t *modules = json_array();
    g_autoptr(GPtrArray) totals = module_totals_list(job->modules);
    for (guint i = 0; i < totals->len; i++) {
        const ModuleTotal *total = totals->pdata[i];
        const ModuleUse *use = total->use;
        if ((total->sum != NULL) != counted)
            continue;
        json_t *module = json_pack("{s:o,s:o,s:I}", SUMMARY_MODULE_PATH, json_text(use->path),
                                   SUMMARY_MODULE_BUILD_ID, json_text(use->build_id),
                                   SUMMARY_MODULE_PROCESSES, (json_int_t)use->processes);
        if (counted) {
            HashText id = content_hash_text(module_id(counter_sum_module(total->sum)));
            json_object_set_new(module, SUMMARY_MODULE_ID, json_string(id.text));
            json_object_set_new(module, SUMMARY_MODULE_LLVM_MAJOR, json_integer(use->llvm_major));
        } else {
            json_object_set_new(module, SUMMARY_MODULE_REASON, json_text(use->left_out));
            json_object_set_new(module, SUMMARY_MODULE_WARNED,
                                json_boolean(builds_warn_of(job->builds, use)));
        }
        json_array_append_new(modules, module);
    }
    return modules;
}

/* The gravest first, and in an order that does not depend on which worker was quickest. */
static int compare_problems(const void *first, const void *second) {
    const Problem *a = *(const Problem *const *)first;
    const Problem *b = *(const Problem *const *)second;
    int order = (int)b->severity - (int)a->severity;
    order = order ? order : strcmp(a->kind, b->kind);
    order = order ? order : strcmp(a->message, b->message);
    return order ? order : strcmp(a->test, b->test);
}

static bool say_the_same(const Problem *a, const Problem *b) {
    return a->severity == b->severity && g_str_equal(a->kind, b->kind) &&
           g_str_equal(a->message, b->message);
}

/* Each test's warning or loss stands alone. A note that many tests share stands once. */
json_t *summary_of_problems(GPtrArray *problems) {
    g_ptr_array_sort(problems, compare_problems);
    json_t *list = json_array();
    json_t *tests = NULL;
    const Problem *previous = NULL;
    for (guint i = 0; i < problems->len; previous = problems->pdata[i++]) {
        const Problem *problem = problems->pdata[i];
        bool repeats = previous && say_the_same(previous, problem);
        if (repeats && g_str_equal(previous->test, problem->test))
            continue;
        if (!repeats || problem->severity != SEVERITY__NOTE) {
            json_t *entry = json_pack(
                "{s:o,s:s,s:o,s:o}", SUMMARY_PROBLEM_KIND, json_text(problem->kind),
                SUMMARY_PROBLEM_SEVERITY, severity_name(problem->severity), SUMMARY_PROBLEM_TEST,
                json_text(problem->test), SUMMARY_PROBLEM_MESSAGE, json_text(problem->message));
            tests = problem->severity == SEVERITY__NOTE ? json_array() : NULL;
            if (tests)
                json_object_set_new(entry, SUMMARY_PROBLEM_TESTS, tests);
            json_array_append_new(list, entry);
        }
        if (tests && *problem->test)
            json_array_append_new(tests, json_text(problem->test));
    }
    return list;
}

static json_t *describe_shard(const Job *job) {
    const JobSpec *spec = job->record.spec;
    return json_pack("{s:i,s:i,s:o,s:o}", SUMMARY_SHARD_INDEX, spec->selection->shard,
                     SUMMARY_SHARD_COUNT, spec->selection->shards, SUMMARY_SHARD_SUITE,
                     json_text(job->all_shards), SUMMARY_SHARD_DIRECTORY,
                     json_text(spec->directory));
}

json_t *summary_of_job(Finishing *finishing) {
    const Job *job = finishing->job;
    const JobStatus *status = finishing->status;
    const CaptureSpec *capture = job->record.spec->capture;
    json_t *summary =
        json_pack("{s:i,s:I,s:o,s:b,s:i,s:f}", SUMMARY_VERSION, FORMAT_VERSION, SUMMARY_JOB,
                  (json_int_t)status->id, SUMMARY_SUITE, json_text(status->title), SUMMARY_COMPLETE,
                  job_outcome_is_complete(status->exit_code), SUMMARY_EXIT_CODE, status->exit_code,
                  SUMMARY_SECONDS, (double)status->elapsed_ms / 1000);
    json_object_set_new(summary, SUMMARY_TESTS, describe_tests(status));
    json_object_set_new(summary, SUMMARY_RERUN, json_boolean(job->record.spec->selection->rerun));
    json_object_set_new(summary, SUMMARY_NARROWED_BY, job_narrowing_json(job->record.spec));
    job_origin_to_json(status, summary);
    if (job->all_shards)
        json_object_set_new(summary, SUMMARY_SHARD, describe_shard(job));
    summary_add_tests(finishing, summary);
    if (job->record.spec->reuse)
        json_object_set_new(summary, SUMMARY_REUSE, reuse_summary(finishing));
    json_object_set_new(summary, SUMMARY_REACH, reach_json(status->reach));
    json_object_set_new(summary, SUMMARY_MODULES, summary_of_modules(job, true));
    json_object_set_new(summary, SUMMARY_LEFT_OUT, summary_of_modules(job, false));
    json_t *sources = json_array();
    for (size_t i = 0; i < capture->n_only_sources; i++)
        json_array_append_new(sources, json_text(capture->only_sources[i]));
    json_object_set_new(summary, SUMMARY_ONLY_SOURCES, sources);
    json_object_set_new(summary, SUMMARY_PROBLEMS, summary_of_problems(finishing->problems));
    json_object_set_new(summary, SUMMARY_AUDITED, json_boolean(finishing->audited));
    json_object_set_new(summary, SUMMARY_BYTES,
                        json_pack("{s:I,s:I,s:I}", SUMMARY_BYTES_DELTAS,
                                  (json_int_t)job->delta_bytes, SUMMARY_BYTES_MODULES,
                                  (json_int_t)job->module_bytes, SUMMARY_BYTES_SPOOL_PEAK,
                                  (json_int_t)job->spool_peak));
    return summary;
}

bool summary_write(Finishing *finishing, GError **error) {
    g_autoptr(AtomicFile) file =
        finishing_open_artifact(finishing, output_types[OUTPUT_SUMMARY].artifact, error);
    if (!file)
        return false;
    json_auto_t *summary = summary_of_job(finishing);
    json_dumpf(summary, atomic_file_stream(file), JSON_INDENT(1) | JSON_REAL_PRECISION(10));
    return finishing_commit_artifact(finishing, file, output_types[OUTPUT_SUMMARY].artifact, error);
}
