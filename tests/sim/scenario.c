#include "tests/sim/scenario.h"

const char *const mishap_names[MISHAPS] = {
    [MISHAP_LOSS] = "messages lost",
    [MISHAP_REPEAT] = "messages repeated",
    [MISHAP_DELAY] = "messages delayed",
    [MISHAP_PARTITION] = "workers cut off",
    [MISHAP_PAUSE] = "workers paused",
    [MISHAP_KILL] = "workers killed",
    [MISHAP_DRAIN] = "workers drained",
    [MISHAP_EXECUTOR_CRASH] = "executors crashed",
    [MISHAP_EXECUTOR_FREEZE] = "executors frozen",
    [MISHAP_FULL_SPOOL] = "workers' disks filled",
    [MISHAP_COORDINATOR_KILL] = "coordinators killed",
    [MISHAP_POWER_CUT] = "power cuts",
    [MISHAP_STORE_ERROR] = "store errors",
    [MISHAP_FULL_STORE] = "coordinators' disks filled",
};

Scenario scenario_of_seed(uint32_t seed) {
    g_autoptr(GRand) chance = g_rand_new_with_seed(~seed);
    Scenario scenario = {.seed = seed};
    scenario.lease = SECONDS(g_rand_int_range(chance, 3, 7));
    scenario.machines = (unsigned)g_rand_int_range(chance, 1, 5);
    if (scenario.machines > 1 && g_rand_boolean(chance))
        scenario.ailment = (Ailment)g_rand_int_range(chance, 1, AILMENTS);
    scenario.retries = g_rand_boolean(chance) ? 0 : (uint32_t)g_rand_int_range(chance, 1, 4);
    scenario.suites = g_rand_int_range(chance, 0, 4) == 0 ? 2 : 1;
    scenario.tests = (uint32_t)g_rand_int_range(chance, 1, 20);
    scenario.longest_test = 200 << g_rand_int_range(chance, 0, 6);
    scenario.storm = SECONDS(g_rand_int_range(chance, 5, 25));
    for (Mishap mishap = 0; mishap < MISHAPS; mishap++)
        scenario.odds[mishap] = g_rand_boolean(chance) ? g_rand_double_range(chance, 0, 0.25) : 0;
    scenario.large_delta = g_rand_int_range(chance, 0, 8) == 0;
    scenario.reuses = seed % 4 == 0;
    return scenario;
}
