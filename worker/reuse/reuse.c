#include "worker/reuse/reuse.h"

#include "worker/inputs/inputs.h"
#include "worker/reuse/carrier.h"
#include "worker/reuse/check.h"
#include "worker/reuse/keeper.h"

struct Reuse {
    const OpenJob *job;
    Collector *collector;
    InputChecker *inputs;
    PresentBuilds *builds;
    ContentHash options;
    Keeper *keeper;      /* NULL unless the job is reusable */
    EarlierJob *earlier; /* this and the rest are NULL without --reuse */
    Carrier *carrier;
    GPtrArray *always_run;
};

Reuse *reuse_new(const OpenJob *job, Collector *collector, BlockFetcher fetcher) {
    const ReuseSpec *spec = job->spec->reuse;
    Reuse *reuse = g_new(Reuse, 1);
    *reuse = (Reuse){.job = job,
                     .collector = collector,
                     .inputs = input_checker_new(job, collector),
                     .builds = present_builds_new(job, collector),
                     .options = keeper_options(job->spec)};
    if (job->spec->capture->traces_inputs)
        reuse->keeper = keeper_new(job, reuse->builds);
    if (!spec)
        return reuse;
    reuse->earlier = earlier_job_new(spec, fetcher);
    reuse->carrier = carrier_new(reuse->earlier, reuse->builds);
    reuse->always_run = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    for (size_t i = 0; i < spec->n_always_run; i++) {
        GRegex *regex = g_regex_new(spec->always_run[i], 0, 0, NULL);
        g_ptr_array_add(reuse->always_run, regex ? regex : g_regex_new("", 0, 0, NULL));
    }
    return reuse;
}

void reuse_free(Reuse *reuse) {
    if (!reuse)
        return;
    g_clear_pointer(&reuse->always_run, g_ptr_array_unref);
    carrier_free(reuse->carrier);
    earlier_job_free(reuse->earlier);
    keeper_free(reuse->keeper);
    present_builds_free(reuse->builds);
    input_checker_free(reuse->inputs);
    g_free(reuse);
}

PresentBuilds *reuse_builds(const Reuse *reuse) {
    return reuse->builds;
}

/* ---- Reusing ---- */

static bool has_same_options(const Reuse *reuse, const ReusableTest *test) {
    return bytes_equal(BYTES_OF_FIELD(test->options),
                       (Bytes){reuse->options.bytes, sizeof reuse->options});
}

void reuse_read_ahead(Reuse *reuse, int cancel) {
    const Selection *selection = reuse->job->spec->selection;
    bool may_be_few = selection && (*selection->filter || selection->by_name);
    g_autoptr(ReusableTest) test =
        reuse->earlier && !may_be_few ? earlier_job_typical_test(reuse->earlier, cancel) : NULL;
    if (!test || !has_same_options(reuse, test))
        return;
    for (size_t i = 0; i < test->n_modules; i++)
        carrier_read_ahead(reuse->carrier, test->modules[i], cancel);
    inputs_read_ahead(reuse->inputs, BYTES_OF_FIELD(test->inputs));
}

/* A test of the earlier job, on its way into this one. */
typedef struct {
    const ReuseEntry *entry;
    GBytes *block;
    ReusableTest *test;
    bool has_moved; /* `test` is no longer what the block holds */
    Finished *finished;
} Candidate;

static void candidate_clear(Candidate *candidate) {
    g_clear_pointer(&candidate->block, g_bytes_unref);
    message_free(candidate->test);
    message_free(candidate->finished);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Candidate, candidate_clear)

static Finished *finished_new(const TestCase *test, Verdict verdict, const char *code) {
    Finished *finished = MESSAGE_NEW(finished);
    finished->collected = MESSAGE_NEW(collected);
    finished->result = MESSAGE_NEW(test_result);
    finished->result->index = test->index;
    finished->result->verdict = verdict;
    finished->result->code = g_strdup(code);
    return finished;
}

static char *find_candidate(Reuse *reuse, const TestCase *test, int cancel, Candidate *candidate) {
    for (guint i = 0; i < reuse->always_run->len; i++)
        if (g_regex_match(reuse->always_run->pdata[i], test->name, 0, NULL))
            return g_strdup("the name matches --always-run");
    if (test->earlier_attempts > 0)
        return g_strdup("the test had failed on another worker");
    char *why_not = NULL;
    candidate->entry = earlier_job_find(reuse->earlier, test->name, cancel, &why_not);
    if (!candidate->entry)
        return why_not;
    candidate->block = earlier_job_block(
        reuse->earlier, (const ContentHash *)candidate->entry->blocks.data, cancel);
    if (candidate->block)
        candidate->test = earlier_job_unpack(reuse->earlier, bytes_of(candidate->block), cancel);
    if (!candidate->test)
        return g_strdup(WHY_DAMAGED);
    return has_same_options(reuse, candidate->test)
               ? NULL
               : g_strdup("the options for what counts changed");
}

static ModuleUse *use_of(const KnownModule *known, const ReusableModule *module) {
    ModuleUse *use = known_module_use(known, module->processes);
    use->counts = message_bytes(module->counts.data, module->counts.len);
    return use;
}

static char *carry_over(Reuse *reuse, const TestCase *test, int cancel, Candidate *candidate) {
    const ReusableTest *earlier = candidate->test;
    candidate->finished = finished_new(test, VERDICT__PASSED, earlier->code);
    candidate->finished->result->duration_ms = earlier->duration_ms;
    candidate->finished->result->reused = true;
    Collected *collected = candidate->finished->collected;
    for (size_t i = 0; i < earlier->n_modules; i++) {
        char *why_run = NULL;
        const PresentBuild *build = carrier_carry(reuse->carrier, earlier->modules[i], cancel,
                                                  &candidate->has_moved, &why_run);
        if (!build)
            return why_run;
        MESSAGE_APPEND(collected, modules, use_of(build->known, earlier->modules[i]));
    }
    for (size_t i = 0; i < earlier->n_left_out; i++)
        if (earlier->left_out[i]->id.len == 0)
            MESSAGE_APPEND(collected, modules, message_copy(earlier->left_out[i]));
    collector_describe_builds(reuse->collector, collected);
    return NULL;
}

/* A test whose builds are the same keeps its block, which a farm then stores only once. */
static void keep_candidate(Reuse *reuse, const Candidate *candidate, int cancel) {
    TestResult *result = candidate->finished->result;
    const ProtobufCBinaryData *hashes = &candidate->entry->blocks;
    if (candidate->has_moved ||
        !earlier_job_copy(reuse->earlier, bytes_of(candidate->block), reuse->job->scratch, cancel))
        keeper_keep(reuse->keeper, candidate->test, result);
    else
        result->reuse_blocks = message_bytes(hashes->data, hashes->len);
    keeper_note_lacks(reuse->keeper, candidate->finished);
}

Finished *reuse_earlier(Reuse *reuse, const TestCase *test, const Definition *definition,
                        int cancel, char **why_run) {
    if (!reuse->earlier)
        return NULL;
    g_auto(Candidate) candidate = {0};
    *why_run = find_candidate(reuse, test, cancel, &candidate);
    if (*why_run || !candidate.test)
        return NULL;
    *why_run = inputs_changed(reuse->inputs, definition, BYTES_OF_FIELD(candidate.test->inputs));
    if (!*why_run)
        *why_run = carry_over(reuse, test, cancel, &candidate);
    if (*why_run)
        return NULL;
    if (reuse_check_chooses(reuse->job->spec->reuse, test->name))
        *why_run = g_strdup("of --reuse-check");
    else if (reuse->keeper)
        keep_candidate(reuse, &candidate, cancel);
    return g_steal_pointer(&candidate.finished);
}

Finished *reuse_explanation(const TestCase *test, const char *why_run) {
    Finished *finished = finished_new(test, VERDICT__SKIPPED, "EXPLAINED");
    finished->result->reused = !why_run;
    finished->result->why_run = why_run ? g_utf8_make_valid(why_run, -1) : NULL;
    return finished;
}

/* ---- Keeping ---- */

/* A test that read another's output looks harmless in a job that reuses the writer. */
static bool stays_unreusable(const Reuse *reuse, const TestCase *test, TestResult *result) {
    const ReuseEntry *entry = reuse->earlier ? earlier_job_entry(reuse->earlier, test->name) : NULL;
    result->stays_unreusable = entry && entry->lasts;
    if (result->stays_unreusable)
        result->why_not_reusable = g_strdup(entry->why_not);
    return result->stays_unreusable;
}

void reuse_keep_run(Reuse *reuse, const TestCase *test, const Definition *definition,
                    const Spool *spool, Finished *finished) {
    if (!reuse->keeper || stays_unreusable(reuse, test, finished->result))
        return;
    char **why_not = &finished->result->why_not_reusable;
    *why_not = g_strdup(keeper_objection(finished));
    if (*why_not)
        return;
    const Collected *collected = finished->collected;
    g_autoptr(GPtrArray) counted = g_ptr_array_new();
    for (size_t i = 0; i < collected->n_modules; i++)
        if (collected->modules[i]->id.len > 0)
            g_ptr_array_add(counted, collected->modules[i]->path);
    g_ptr_array_add(counted, NULL);
    Unfitness unfit;
    g_autoptr(GBytes) inputs = inputs_of_attempt(reuse->inputs, spool, definition,
                                                 (const char *const *)counted->pdata, &unfit);
    *why_not = unfit.reason;
    finished->result->stays_unreusable = unfit.lasts;
    if (!inputs)
        return;
    keeper_keep_run(reuse->keeper, finished, bytes_of(inputs));
    keeper_note_lacks(reuse->keeper, finished);
}
