#include "tests/sim/oracle.h"

#include "coordinator/core/job_load.h"
#include "shared/job/result.h"
#include "tests/sim/reuse.h"
#include "tests/sim/site.h"

static Suite *suite_of_job(World *world, uint64_t job) {
    return world_suite(world, farm_find_job(site_farm(world), job)->job->record.spec);
}

void oracle_hear_grant(World *world, const Grant *grant) {
    for (size_t i = 0; i < grant->n_shards; i++) {
        const Shard *shard = grant->shards[i];
        if (!g_hash_table_add(world->granted_leases, GSIZE_TO_POINTER(shard->lease)))
            world_violate(world, "lease %" G_GUINT64_FORMAT " is granted twice", shard->lease);
        for (size_t j = 0; j < shard->n_tests; j++) {
            SimTest *test = &suite_of_job(world, shard->job)->tests[shard->tests[j]->index];
            if (test->acknowledged && !test->may_be_taken_back)
                world_violate(world, "%s is acknowledged, yet leased again", shard->tests[j]->name);
            world->tally.failures_taken_back += test->acknowledged;
            test->acknowledged = false;
            test->lease = shard->lease;
        }
    }
}

/* The store records only grants. So when the coordinator reloads it, an unfinished test whose
 * latest lease has ended goes back to an earlier lease that is still alive. It still counts once.
 */
static bool may_have_reverted(World *world, const SimTest *test) {
    uint64_t reloads = 0;
    for (Mishap mishap = MISHAP_COORDINATOR_KILL; mishap <= MISHAP_FULL_STORE; mishap++)
        reloads += world->tally.mishaps[mishap];
    return reloads > 0 && !test->acknowledged && !farm_find_lease(site_farm(world), test->lease);
}

void oracle_hear_receipt(World *world, uint64_t job, const Results *results,
                         const Receipt *receipt) {
    world->tally.deltas_refused += receipt->outcome == OUTCOME__REFUSED;
    if (receipt->outcome != OUTCOME__ACCEPTED)
        return;
    SimTest *tests = suite_of_job(world, job)->tests;
    world->tally.deltas_repeated += tests[results->results[0]->index].acknowledged;
    for (size_t i = 0; i < results->n_results; i++) {
        const TestResult *result = results->results[i];
        if (result->lease != tests[result->index].lease &&
            !may_have_reverted(world, &tests[result->index]))
            world_violate(world, "test %u is accepted under a lease that had lost it",
                          result->index);
        tests[result->index].lease = result->lease;
        tests[result->index].acknowledged = true;
        tests[result->index].may_be_taken_back = result_may_be_sickness(result);
    }
}

void oracle_hear_job(World *world, Suite *suite, uint64_t job) {
    if (suite->job && suite->job != job)
        world_violate(world, "one submission has made two jobs");
    if (!suite->job)
        suite->submitted = world->now;
    suite->job = job;
}

static void check_counters(World *world, const Job *job) {
    g_autoptr(GPtrArray) totals = module_totals_list(job->modules);
    if (totals->len != G_N_ELEMENTS(world->modules) && job->summed_tests > 0)
        world_violate(world, "a job with results has the counters of %u modules", totals->len);
    for (guint i = 0; i < totals->len; i++) {
        const uint64_t *counters = counter_sum_counters(((ModuleTotal *)totals->pdata[i])->sum);
        for (uint32_t test = 0; test < job->test_count; test++) {
            unsigned due = job->tests[test].verdict != VERDICT__NOT_RUN && !job->tests[test].held;
            if (counters[test] != due)
                world_violate(world, "the counter of test %u is %" G_GUINT64_FORMAT ", not %u",
                              test, counters[test], due);
        }
    }
}

void oracle_review(World *world, const Farm *farm) {
    for (guint i = 0; i < farm->assignments->len; i++) {
        const Job *job = ((const Assignment *)farm->assignments->pdata[i])->job;
        Suite *suite = world_suite(world, job->record.spec);
        oracle_hear_job(world, suite, job->record.id);
        check_counters(world, job);
        for (uint32_t test = 0; test < world->scenario.tests; test++)
            if (suite->tests[test].acknowledged && !suite->tests[test].may_be_taken_back &&
                (!job->tests || job->tests[test].state != TEST_DONE))
                world_violate(world, "test %u was acknowledged, and is lost", test);
        if (job->record.closed && !suite->closed)
            suite->closed = world->now;
    }
    for (unsigned i = 0; i < world->scenario.suites; i++) {
        const Suite *suite = &world->suites[i];
        if (suite->job && !suite->verified && !farm_find_job(farm, suite->job))
            world_violate(world, "job %" G_GUINT64_FORMAT " was acknowledged, and is lost",
                          suite->job);
    }
}

/* A sick machine's failures rightly stand while there is no other to ask. */
static void check_verdicts(World *world, Suite *suite, const Job *job) {
    for (uint32_t i = 0; i < job->test_count; i++) {
        SimTest *test = &suite->tests[i];
        Verdict due = test->kills_worker ? VERDICT__NOT_RUN : test->verdict;
        test->final_verdict = job->tests[i].verdict;
        Ailment ailment = world->scenario.ailment;
        bool excusable = ailment == AILMENT_SICK || (ailment == AILMENT_LACKS_TOOL && i % 3 == 0);
        if (job->tests[i].held)
            world_violate(world, "the counts of test %u are still held back", i);
        if (test->final_verdict != due && !(excusable && test->final_verdict == VERDICT__FAILED))
            world_violate(world, "test %u ends with the verdict %d, not %d", i, test->final_verdict,
                          due);
    }
}

void oracle_verify(World *world, const Job *job) {
    Disk undisturbed = *world->site.disk;
    world->site.disk->fault_step = 0;
    g_autoptr(Job) stored = job_load(world->site.store, job->record.id, NULL);
    if (stored && world->scenario.reuses)
        reuse_verify(world, job, stored);
    *world->site.disk = undisturbed;
    if (!stored || job->is_damaged) {
        world_violate(world, "a job is taken for damaged");
        return;
    }

    Suite *suite = world_suite(world, job->record.spec);
    if (stored->record.early_reason)
        world_violate(world, "a job ended early: %s", stored->record.early_reason);
    if (stored->done_count != world->scenario.tests || job->done_count != stored->done_count)
        world_violate(world, "%u results are stored, and %u known, of %u tests", stored->done_count,
                      job->done_count, world->scenario.tests);
    check_verdicts(world, suite, stored);
    check_counters(world, stored);
    check_counters(world, job);
    world->tally.tests += suite->verified ? 0 : stored->done_count;
    suite->verified = true;
}
