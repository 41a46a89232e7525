/* Chosen stories in the simulated world, and proof that its oracle can fail. */
#include "coordinator/core/status.h"
#include "shared/base/log.h"
#include "tests/sim/machine.h"
#include "tests/sim/site.h"

enum {
    LEASE_MS = 3000,
    SEEDS_TO_CATCH_A_PLANT = 300,
};

#define RUN_UNTIL(world, condition)                                                                \
    while (!(condition))                                                                           \
        if (!world_step(world))                                                                    \
    g_error("waiting for %s: %s", #condition, (world)->violation)

static void finish(World *world) {
    if (!world_finish(world))
        g_error("seed %u: %s", world->scenario.seed, world->violation);
}

static Scenario calm(uint32_t seed, unsigned machines, uint32_t tests) {
    return (Scenario){.seed = seed,
                      .lease = LEASE_MS,
                      .machines = machines,
                      .slots = 2,
                      .suites = 1,
                      .tests = tests,
                      .longest_test = SECONDS(1)};
}

/* ---- The simulation itself ---- */

static uint64_t fingerprint_of(uint32_t seed) {
    g_autoptr(World) world = world_new(scenario_of_seed(seed));
    finish(world);
    return world->fingerprint;
}

static void test_a_seed_replays(void) {
    for (uint32_t seed = 1; seed <= 20; seed++) {
        uint64_t first = fingerprint_of(seed);
        g_assert_cmpuint(fingerprint_of(seed + 1000), !=, first);
        g_assert_cmpuint(fingerprint_of(seed), ==, first);
    }
}

static void assert_caught(Plant plant, const char *violation) {
    for (uint32_t seed = 1; seed <= SEEDS_TO_CATCH_A_PLANT; seed++) {
        Scenario scenario = scenario_of_seed(seed);
        scenario.plant = plant;
        g_autoptr(World) world = world_new(scenario);
        if (!world_finish(world) && strstr(world->violation, violation))
            return;
    }
    g_test_fail_printf("no seed said that %s", violation);
}

static void test_a_planted_double_count_is_caught(void) {
    assert_caught(PLANT_DOUBLE_COUNT, "is 2, not 1");
}

static void test_a_planted_reply_before_the_sync_is_caught(void) {
    assert_caught(PLANT_NO_SYNC, "was acknowledged, and is lost");
}

static void test_a_planted_reuse_of_leases_is_caught(void) {
    assert_caught(PLANT_REUSED_LEASES, "is granted twice");
}

/* ---- A fault at every step: each statement, write, sync and reply of a job ---- */

static void test_fault_at_every_step(const void *fault) {
    for (uint64_t step = 1;; step++) {
        g_autoptr(World) world = world_new(calm(1, 2, 5));
        world->suites[0].tests[4] =
            (SimTest){.duration = SECONDS(2), .verdict = VERDICT__PASSED, .large_delta = true};
        world->site.disk->fault = (Fault)GPOINTER_TO_INT(fault);
        world->site.disk->fault_step = step;
        if (!world_finish(world))
            g_error("at step %" G_GUINT64_FORMAT ": %s", step, world->violation);
        if (world->site.disk->steps < step) {
            g_test_message("%" G_GUINT64_FORMAT " steps", step - 1);
            g_assert_cmpuint(step, >, 100);
            g_assert_cmpuint(world->tally.checkpoints, ==, 1);
            return;
        }
    }
}

static void test_a_kill_and_then_a_power_cut(void) {
    for (uint64_t step = 1; step <= 100; step++) {
        g_autoptr(World) world = world_new(calm(1, 2, 5));
        world->site.disk->fault = FAULT_KILL;
        world->site.disk->fault_step = step;
        RUN_UNTIL(world, world->site.disk->steps >= step && world->site.coordinator);
        site_crash(world, FAULT_POWER_CUT);
        finish(world);
    }
}

/* ---- Bugs that Apache Spark's commit protocol once had ---- */

static const Test *known_test(const World *world, uint32_t index) {
    return &((const Assignment *)site_farm(world)->assignments->pdata[0])->job->tests[index];
}

/* Machine 0 has run test 0, and its delta is stuck in the network. Further tests take longer. */
static World *world_with_held_delta(uint32_t tests) {
    World *world = world_new(calm(1, 1, tests));
    for (uint32_t i = 0; i < tests; i++)
        world->suites[0].tests[i] =
            (SimTest){.duration = SECONDS(i == 0 ? 2 : 20), .verdict = VERDICT__PASSED};
    world->machines[0].holds_deltas = true;
    RUN_UNTIL(world, world->machines[0].held_delta.message);
    return world;
}

static void lose_first_machine(World *world) {
    world->machines[0].cut_off_until = NEVER;
    RUN_UNTIL(world, known_test(world, 0)->state == TEST_QUEUED);
}

static void assert_held_delta_is_refused(World *world) {
    Machine *machine = &world->machines[0];
    uint64_t refused = world->tally.deltas_refused;
    Millis cut_off_until = machine->cut_off_until;
    machine->cut_off_until = 0;
    site_hear_request(world, &machine->held_delta);
    machine->cut_off_until = cut_off_until;
    Millis answered = world->now + 10;
    RUN_UNTIL(world, world->now >= answered);
    g_assert_cmpuint(world->tally.deltas_refused, ==, refused + 1);
}

/* SPARK-6614 */
static void test_a_losers_failure_leaves_the_winners_claim(void) {
    g_autoptr(World) world = world_with_held_delta(2);
    const SimTest *tests = world->suites[0].tests;
    Machine *loser = &world->machines[0];
    loser->cut_off_until = NEVER;
    machine_crash_executor(loser);
    lose_first_machine(world);
    machine_start(&world->machines[1]);
    RUN_UNTIL(world, tests[0].attempts == 2 && tests[1].attempts == 2);
    uint64_t claim = tests[1].lease;

    assert_held_delta_is_refused(world);
    g_assert_cmpint(known_test(world, 0)->state, ==, TEST_LEASED);
    loser->cut_off_until = 0; /* now it reports the crash of test 1 */
    RUN_UNTIL(world, farm_find_worker(site_farm(world), loser->settings.id));
    g_assert_cmpint(known_test(world, 1)->state, ==, TEST_LEASED);
    finish(world);
    g_assert_cmpuint(tests[1].lease, ==, claim);
    g_assert_cmpuint(tests[0].attempts + tests[1].attempts, ==, 4);
}

/* SPARK-19631 */
static void test_an_attempt_declared_lost_stays_out(void) {
    g_autoptr(World) world = world_with_held_delta(2);
    lose_first_machine(world);
    assert_held_delta_is_refused(world);
    g_assert_cmpint(known_test(world, 0)->state, ==, TEST_QUEUED);

    machine_start(&world->machines[1]);
    RUN_UNTIL(world, world->suites[0].tests[0].acknowledged);
    assert_held_delta_is_refused(world);
    world->machines[0].cut_off_until = 0;
    finish(world);
}

/* SPARK-24589 */
static void test_identities_do_not_repeat_after_a_restart(void) {
    g_autoptr(World) world = world_with_held_delta(1);
    const SimTest *test = &world->suites[0].tests[0];
    uint64_t old_lease = test->lease;
    lose_first_machine(world);
    site_crash(world, FAULT_POWER_CUT);
    world->machines[0].cut_off_until = 0;
    RUN_UNTIL(world, test->attempts == 2); /* the same test on the same worker */
    g_assert_cmpuint(test->lease, >, old_lease);

    assert_held_delta_is_refused(world);
    world->machines[0].holds_deltas = false;
    finish(world);
}

/* ---- Each fault has an owner ---- */

static void test_an_ailing_worker_fails_no_test(const void *ailment) {
    for (uint32_t seed = 1; seed <= 30; seed++) {
        Scenario scenario = calm(seed, 2 + (seed % 3), 30);
        scenario.ailment = (Ailment)GPOINTER_TO_INT(ailment);
        scenario.retries = seed % 2;
        g_autoptr(World) world = world_new(scenario);
        finish(world);
        const SimTest *tests = world->suites[0].tests;
        for (uint32_t i = 0; i < scenario.tests; i++)
            if (tests[i].final_verdict != tests[i].verdict)
                g_error("seed %u: test %u failed", seed, i);
    }
}

/* It is alone at first, so its failures stand until its disk fills. */
static void test_the_failures_of_a_worker_that_is_set_aside_run_again(void) {
    Scenario scenario = calm(1, 1, 30);
    scenario.ailment = AILMENT_SICK;
    g_autoptr(World) world = world_new(scenario);
    const SimTest *tests = world->suites[0].tests;
    RUN_UNTIL(world, tests[0].acknowledged);
    world->machines[0].spool_full = true;
    RUN_UNTIL(world, known_test(world, 0)->state == TEST_QUEUED);
    machine_start(&world->machines[1]);
    finish(world);
    g_assert_cmpuint(world->tally.failures_taken_back, >, 0);
    for (uint32_t i = 0; i < scenario.tests; i++)
        g_assert_cmpint(tests[i].final_verdict, ==, tests[i].verdict);
}

static void test_only_a_test_that_kills_workers_is_given_up(void) {
    for (uint32_t seed = 1; seed <= 30; seed++) {
        g_autoptr(World) world = world_new(calm(seed, 1 + (seed % 3), 20));
        world->suites[0].tests[seed % 20].kills_worker = true;
        finish(world);
    }
}

static void test_a_module_arrives_in_pieces_through_a_storm(void) {
    for (uint32_t seed = 1; seed <= 10; seed++) {
        Scenario scenario = scenario_of_seed(seed);
        scenario.large_module = true;
        g_autoptr(World) world = world_new(scenario);
        g_assert_cmpuint(g_bytes_get_size(module_encoding(world->modules[1])), >, 2 * PIECE_SIZE);
        finish(world);
    }
}

/* ---- Scheduling ---- */

static void test_a_second_run_is_close_to_ideal(const void *longest_seconds) {
    Scenario scenario = calm(1, 8, 2000);
    scenario.lease = SECONDS(30);
    scenario.slots = 8;
    scenario.suites = 2;
    scenario.history = true;
    scenario.longest_test = SECONDS(GPOINTER_TO_INT(longest_seconds));
    g_autoptr(World) world = world_new(scenario);
    finish(world);
    Millis work = 0;
    for (uint32_t i = 0; i < scenario.tests; i++) { /* a failure runs on two workers */
        const SimTest *test = &world->suites[0].tests[i];
        work += test->duration * (test->verdict == VERDICT__FAILED ? 2 : 1);
    }
    double ideal = (double)work / (scenario.machines * scenario.slots);
    const Suite *second = &world->suites[1];
    double ratio = (double)(second->closed - second->submitted) / ideal;
    g_test_message("%.3f times the ideal of %.1f s", ratio, ideal / 1000);
    g_assert_cmpfloat(ratio, <=, 1.05);
}

/* One test takes 30 s and the others a tenth of a second. Returns the worst error of the estimate
 * in the run with this number, while the long test is all that is left; -1 if there never is one.
 */
static Millis worst_time_left(World *world, unsigned run) {
    const Suite *suite = &world->suites[run];
    g_autoptr(GArray) ends = g_array_new(FALSE, FALSE, sizeof(Millis));
    while (!suite->closed && world_step(world)) {
        g_autoptr(JobStatus) status =
            suite->job ? status_of_job(site_farm(world), suite->job) : NULL;
        Millis end = world->now + (status ? (Millis)status->time_left_ms : 0);
        if (end > world->now && job_status_done(status) == status->total - 1)
            g_array_append_val(ends, end);
    }
    Millis worst = -1;
    for (guint i = 0; i < ends->len; i++)
        worst = MAX(worst, ABS(g_array_index(ends, Millis, i) - suite->closed));
    return worst;
}

static void test_the_time_left_is_right_or_absent(void) {
    Scenario scenario = calm(1, 2, 40);
    scenario.suites = 2;
    scenario.history = true;
    g_autoptr(World) world = world_new(scenario);
    for (unsigned run = 0; run < scenario.suites; run++) {
        for (uint32_t i = 0; i < scenario.tests; i++) {
            world->suites[run].tests[i].duration = i == 0 ? SECONDS(30) : 100;
            world->suites[run].tests[i].verdict = VERDICT__PASSED;
            world->suites[run].tests[i].expected_to_fail = false;
        }
    }
    g_assert_cmpint(worst_time_left(world, 0), ==, -1);
    Millis worst = worst_time_left(world, 1);
    g_test_message("with recorded times, it is wrong by at most %" G_GINT64_FORMAT " ms", worst);
    g_assert_cmpint(worst, >=, 0);
    g_assert_cmpint(worst, <=, SECONDS(2));
    finish(world);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    log_set_level(LOG_LEVEL_SILENT);
    g_test_add_func("/replay", test_a_seed_replays);
    g_test_add_func("/planted/double-count", test_a_planted_double_count_is_caught);
    g_test_add_func("/planted/no-sync", test_a_planted_reply_before_the_sync_is_caught);
    g_test_add_func("/planted/reused-leases", test_a_planted_reuse_of_leases_is_caught);
    g_test_add_data_func("/every-step/kill", GINT_TO_POINTER(FAULT_KILL), test_fault_at_every_step);
    g_test_add_data_func("/every-step/power-cut", GINT_TO_POINTER(FAULT_POWER_CUT),
                         test_fault_at_every_step);
    g_test_add_data_func("/every-step/error", GINT_TO_POINTER(FAULT_ERROR),
                         test_fault_at_every_step);
    g_test_add_func("/every-step/kill-then-power-cut", test_a_kill_and_then_a_power_cut);
    g_test_add_func("/spark/6614", test_a_losers_failure_leaves_the_winners_claim);
    g_test_add_func("/spark/19631", test_an_attempt_declared_lost_stays_out);
    g_test_add_func("/spark/24589", test_identities_do_not_repeat_after_a_restart);
    g_test_add_data_func("/owner/sick-worker", GINT_TO_POINTER(AILMENT_SICK),
                         test_an_ailing_worker_fails_no_test);
    g_test_add_data_func("/owner/missing-tool", GINT_TO_POINTER(AILMENT_LACKS_TOOL),
                         test_an_ailing_worker_fails_no_test);
    g_test_add_data_func("/owner/other-build", GINT_TO_POINTER(AILMENT_OTHER_BUILD),
                         test_an_ailing_worker_fails_no_test);
    g_test_add_data_func("/owner/uninstrumented", GINT_TO_POINTER(AILMENT_UNINSTRUMENTED),
                         test_an_ailing_worker_fails_no_test);
    g_test_add_func("/owner/failures-taken-back",
                    test_the_failures_of_a_worker_that_is_set_aside_run_again);
    g_test_add_func("/owner/killer", test_only_a_test_that_kills_workers_is_given_up);
    g_test_add_func("/large-module", test_a_module_arrives_in_pieces_through_a_storm);
    g_test_add_data_func("/schedule/short-tests", GINT_TO_POINTER(2),
                         test_a_second_run_is_close_to_ideal);
    g_test_add_data_func("/schedule/long-tests", GINT_TO_POINTER(20),
                         test_a_second_run_is_close_to_ideal);
    g_test_add_func("/schedule/time-left", test_the_time_left_is_right_or_absent);
    return g_test_run();
}
