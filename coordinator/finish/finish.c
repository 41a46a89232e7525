#include "coordinator/finish/finish.h"

#include "coordinator/core/status.h"
#include "coordinator/finish/audit.h"
#include "coordinator/finish/job_bundle.h"
#include "coordinator/finish/junit.h"
#include "coordinator/finish/kept_tests.h"
#include "coordinator/finish/per_test.h"
#include "coordinator/finish/summary.h"
#include "shared/job/problem.h"
#include "shared/profile/reduce.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    MOST_UNRUN_PROBLEMS = 10 * 1000 /* the summary's own list of them has no limit */
};

/* ---- Problems ---- */

static void gather_problems(Finishing *finishing) {
    const Job *job = finishing->job;
    store_gather_problems(finishing->store, job->record.id, finishing->problems);
    if (job->record.early_reason)
        g_ptr_array_add(finishing->problems,
                        problem_new(PROBLEM_ENDED_EARLY, "%s", job->record.early_reason));
    for (uint32_t i = 0, named = 0; i < job->test_count && named < MOST_UNRUN_PROBLEMS; i++) {
        if (job->tests[i].state == TEST_DONE)
            continue;
        Problem *problem =
            problem_new(PROBLEM_NOT_RUN, "the job ended before this test had finished");
        problem->test = g_strdup(job->tests[i].name);
        g_ptr_array_add(finishing->problems, problem);
        named++;
    }
}

static bool names_a_lost_process(const GPtrArray *problems) {
    for (guint i = 0; i < problems->len; i++) {
        const Problem *problem = problems->pdata[i];
        if (problem_is_lost_process(problem))
            return true;
    }
    return false;
}

static char *why_nothing_counted(const Finishing *finishing, const GPtrArray *left_out) {
    const Job *job = finishing->job;
    if (names_a_lost_process(finishing->problems))
        return g_strdup("no process left counts that could be used");
    if (left_out->len > 0) {
        const ModuleUse *use = ((const ModuleTotal *)left_out->pdata[0])->use;
        return g_strdup_printf("every instrumented program that ran was left out, such as %s: %s",
                               *use->path ? use->path : "an unnamed one", use->left_out);
    }
    if (job->verdicts[VERDICT__SKIPPED] == job->done_count)
        return g_strdup("every test was skipped");
    return g_strdup("no test ran an instrumented program. Build it with -fprofile-instr-generate "
                    "-fcoverage-mapping (rustc: -C instrument-coverage), and see 'covfarm doctor'");
}

static void explain_empty_job(Finishing *finishing, const GPtrArray *left_out) {
    const Job *job = finishing->job;
    if (job->done_count == 0)
        return;
    g_autofree char *cause = why_nothing_counted(finishing, left_out);
    /* Whether the suite as a whole has a profile is for the merge of its shards to say. */
    g_ptr_array_add(
        finishing->problems,
        job->all_shards
            ? problem_new(PROBLEM_EMPTY_SHARD, "this shard's profile is empty: %s", cause)
            : problem_new(PROBLEM_NOTHING_COUNTED, "there is no profile: %s", cause));
}

static JobOutcome judge(const Finishing *finishing) {
    const Job *job = finishing->job;
    if (job->record.early_reason)
        return job->record.early_outcome;
    Severity intolerable = job->record.spec->output->strict ? SEVERITY__WARNING : SEVERITY__LOSS;
    for (guint i = 0; i < finishing->problems->len; i++)
        if (((const Problem *)finishing->problems->pdata[i])->severity >= intolerable)
            return JOB_INCOMPLETE;
    return job->verdicts[VERDICT__FAILED] > 0 ? JOB_TESTS_FAILED : JOB_PASSED;
}

/* ---- Profiles ---- */

/* What stops the reduce itself is one of `problems`; only a failure to write is an error. */
static bool write_profile(Finishing *finishing, ModuleTotal *const *modules, size_t count,
                          const char *name, GPtrArray *problems, GError **error) {
    g_autofree ReduceInput *inputs = g_new(ReduceInput, count);
    for (size_t i = 0; i < count; i++)
        inputs[i] =
            (ReduceInput){modules[i]->sum, modules[i]->use->path, modules[i]->use->llvm_major};
    const OutputSpec *output = finishing->job->record.spec->output;
    ReduceOptions options = {.indexed_version = output->indexed_version, .sparse = output->sparse};
    Reach reach = REACH__INIT;
    options.reach = output_has_artifact(OUTPUT_PROFILE, name) ? &reach : NULL;
    g_autoptr(AtomicFile) file = finishing_open_artifact(finishing, name, error);
    if (!file)
        return false;
    g_autoptr(GError) cause = NULL;
    if (reduce_write(inputs, count, &options, atomic_file_stream(file), problems, &cause)) {
        if (reach.functions > 0)
            finishing->status->reach = message_copy(&reach);
        return finishing_commit_artifact(finishing, file, name, error);
    }
    g_ptr_array_add(finishing->problems,
                    problem_new(PROBLEM_REDUCE_FAILED, "cannot make %s: %s", name, cause->message));
    return true;
}

/* Modules that share a file name are told apart by their ids. */
static char *module_artifact_name(const GPtrArray *modules, const ModuleTotal *module) {
    g_autofree char *base = g_path_get_basename(*module->use->path ? module->use->path : "module");
    g_strdelimit(base, "/", '_');
    g_autofree char *suffix = g_strconcat("/", base, NULL);
    bool ambiguous = !*module->use->path;
    for (guint i = 0; i < modules->len; i++) {
        const ModuleTotal *other = modules->pdata[i];
        ambiguous |= other != module && g_str_has_suffix(other->use->path, suffix);
    }
    HashText id = content_hash_text(module_id(counter_sum_module(module->sum)));
    return g_strdup_printf("%s%.200s%s%.8s.profdata", output_types[OUTPUT_PER_MODULE].artifact,
                           base, ambiguous ? "-" : "", ambiguous ? id.text : "");
}

static bool write_profiles(Finishing *finishing, GError **error) {
    const GPtrArray *modules = finishing->modules;
    ModuleTotal *const *totals = (ModuleTotal *const *)modules->pdata;
    if (!write_profile(finishing, totals, modules->len, output_types[OUTPUT_PROFILE].artifact,
                       finishing->problems, error))
        return false;
    finishing->has_profile = finishing->status->n_artifacts > 0;
    for (guint i = 0; finishing_wants(finishing, OUTPUT_PER_MODULE) && i < modules->len; i++) {
        g_autofree char *name = module_artifact_name(modules, totals[i]);
        g_autoptr(GPtrArray) known_already = problem_array_new();
        if (!write_profile(finishing, &totals[i], 1, name, known_already, error))
            return false;
    }
    return true;
}

/* ---- The whole ---- */

/* A synced file can still be lost with a folder that was made for it. */
static bool sync_ancestors(const char *folder, GError **error) {
    g_autofree char *jobs = g_path_get_dirname(folder);
    g_autofree char *state = g_path_get_dirname(jobs);
    const char *ancestors[] = {jobs, state};
    for (size_t i = 0; i < G_N_ELEMENTS(ancestors); i++) {
        int descriptor = open(ancestors[i], O_RDONLY | O_CLOEXEC);
        bool synced = (descriptor >= 0 && fsync(descriptor) == 0) ||
                      fail_errno(error, "cannot write %s", ancestors[i]);
        if (descriptor >= 0)
            close(descriptor);
        if (!synced)
            return false;
    }
    return true;
}

static bool write_artifacts(Finishing *finishing, GError **error) {
    const JobSpec *spec = finishing->job->record.spec;
    g_autoptr(GPtrArray) used = module_totals_list(finishing->job->modules);
    for (guint i = 0; i < used->len; i++)
        if (((ModuleTotal *)used->pdata[i])->sum)
            g_ptr_array_add(finishing->modules, used->pdata[i]);
    gather_problems(finishing);
    if (finishing->job->is_damaged)
        database_note_damage(finishing->store, "the counts of some failed tests cannot be read");
    if (!database_was_sound(finishing->store, error))
        return false;
    builds_report(finishing->job->builds, used, finishing->problems);
    if (finishing->modules->len == 0 && !job_only_explains(finishing->job))
        explain_empty_job(finishing, used);
    if ((finishing->modules->len > 0 || finishing->job->all_shards) &&
        !write_profiles(finishing, error))
        return false;
    if (spec->capture->audit && finishing->has_profile && finishing->modules->len > 0)
        audit_job(finishing);
    if (finishing_wants(finishing, OUTPUT_PER_TEST) && finishing->has_profile &&
        !per_test_write(finishing, job_outcome_is_complete(judge(finishing)), error))
        return false;
    finishing->status->exit_code = judge(finishing);
    finishing->status->elapsed_ms =
        (uint64_t)MAX(clock_now() - finishing->job->record.submitted, 0);
    return (!finishing_wants(finishing, OUTPUT_JUNIT) || junit_write(finishing, error)) &&
           (!finishing_wants(finishing, OUTPUT_KEPT_TESTS) || kept_tests_write(finishing, error)) &&
           (!output_has_bundle(spec->output) || !finishing->has_profile ||
            job_bundle_write(finishing, error)) &&
           summary_write(finishing, error) && database_was_sound(finishing->store, error) &&
           database_commit(finishing->store, error) &&
           (!finishing->durable || sync_ancestors(finishing->folder, error));
}

JobStatus *finish_job(const Job *job, Store *store, const char *folder, bool durable,
                      Bundle **bundle, GError **error) {
    g_autoptr(GPtrArray) modules = g_ptr_array_new();
    g_autoptr(GPtrArray) problems = problem_array_new();
    g_autoptr(JobStatus) status = status_of_results(job, clock_now());
    status->state = JOB_STATE__DONE;
    status->verdict = g_strdup(job->record.early_reason ? job->record.early_reason : "");
    Finishing finishing = {
        .job = job,
        .store = store,
        .folder = folder,
        .durable = durable,
        .modules = modules,
        .problems = problems,
        .status = status,
    };
    remove_tree(folder);
    if (write_artifacts(&finishing, error)) {
        *bundle = finishing.bundle;
        return g_steal_pointer(&status);
    }
    bundle_free(finishing.bundle);
    remove_tree(folder);
    return NULL;
}
