#include "tests/sim/world.h"

#include "tests/sim/machine.h"
#include "tests/sim/site.h"
#include "tests/unit/synthetic_module.h"

enum {
    TICK_MS = 250,
    AMPLE_MS = 600 * 1000,
    MOST_TESTS = 2000,
    FEW_TESTS = 32,
    LARGE_NAME_SIZE = (2 * PIECE_SIZE / FEW_TESTS) + 1000,
    STRIKES_FOR_MERCY = 2,
    FURTHEST_FAULT_STEP = 40,
};

/* ---- Events ---- */

Event *event_copy(const Event *event) {
    Event *copy = g_memdup2(event, sizeof *event);
    if (copy->message)
        g_bytes_ref(copy->message);
    return copy;
}

void event_free(void *event) {
    g_bytes_unref(((Event *)event)->message);
    g_free(event);
}

static int compare_events(const void *a, const void *b, void *context G_GNUC_UNUSED) {
    const Event *left = a;
    const Event *right = b;
    bool earlier = left->at != right->at ? left->at < right->at : left->order < right->order;
    return earlier ? -1 : 1;
}

void world_schedule(World *world, Millis delay, Event event) {
    event.at = world->now + delay;
    event.order = ++world->last_id;
    g_sequence_insert_sorted(world->events, event_copy(&event), compare_events, NULL);
}

int64_t world_roll(World *world, int64_t least, int64_t most) {
    return g_rand_int_range(world->chance, (gint32)least, (gint32)most + 1);
}

void world_violate(World *world, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!world->violation)
        world->violation = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}

void world_trace(const World *world, const char *format, ...) {
    if (!world->tracing)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_printerr("%8.3f %s\n", (double)world->now / 1000, text);
}

/* ---- The storm ---- */

static bool happens(World *world, Mishap mishap, double share) {
    double odds = world->scenario.odds[mishap] * share;
    return odds > 0 && world->now < world->calm_at && g_rand_double(world->chance) < odds;
}

bool world_strikes(World *world, Mishap mishap) {
    bool struck = happens(world, mishap, 1);
    world->tally.mishaps[mishap] += struck;
    return struck;
}

/* Returns whether there was anything to strike. */
static bool strike_machine(World *world, Machine *machine, Mishap mishap) {
    if (!machine->agent || world->now < machine->paused_until)
        return false;
    Millis until = world->now + world_roll(world, 0, 2 * world->scenario.lease);
    switch (mishap) {
    case MISHAP_PARTITION:
        machine->cut_off_until = until;
        return true;
    case MISHAP_PAUSE:
        machine->paused_until = until;
        return true;
    case MISHAP_KILL:
        machine_kill(machine);
        return true;
    case MISHAP_DRAIN:
        machine_drain(machine);
        return true;
    case MISHAP_EXECUTOR_CRASH:
        return machine_crash_executor(machine);
    case MISHAP_EXECUTOR_FREEZE:
        return machine_freeze_executor(machine);
    default:
        machine->spool_full = true;
        return true;
    }
}

static bool strike_site(World *world, Mishap mishap) {
    Disk *disk = world->site.disk;
    if (mishap == MISHAP_FULL_STORE) {
        world->site.full_until = world->now + world_roll(world, 0, world->scenario.lease);
        return true;
    }
    if (disk->fault_step > disk->steps)
        return false;
    disk->fault_step = disk->steps + (uint64_t)world_roll(world, 1, FURTHEST_FAULT_STEP);
    disk->fault = mishap == MISHAP_POWER_CUT ? FAULT_POWER_CUT : FAULT_KILL;
    if (mishap == MISHAP_STORE_ERROR)
        disk->fault = FAULT_ERROR;
    return true;
}

static void rage(World *world) {
    for (Mishap mishap = MISHAP_PARTITION; mishap < MISHAPS; mishap++) {
        if (!happens(world, mishap, TICK_MS / 1000.0))
            continue;
        int64_t victim = world_roll(world, 0, world->scenario.machines - 1);
        if (mishap >= MISHAP_COORDINATOR_KILL
                ? strike_site(world, mishap)
                : strike_machine(world, &world->machines[victim], mishap)) {
            world->tally.mishaps[mishap]++;
            world_trace(world, "mishap: %s (machine %d)", mishap_names[mishap], (int)victim);
        }
    }
}

static bool has_suspect(const Farm *farm) {
    for (guint i = 0; farm && i < farm->assignments->len; i++) {
        const Assignment *assignment = farm->assignments->pdata[i];
        const Job *job = assignment->job;
        if (assignment->listing_strikes >= STRIKES_FOR_MERCY)
            return true;
        for (uint32_t test = 0; test < job->test_count; test++)
            if (job->tests[test].state != TEST_DONE &&
                job->tests[test].strikes >= STRIKES_FOR_MERCY)
                return true;
    }
    return false;
}

/* The farm rightly gives up a test that loses its worker four times. The storm stops short of
 * that, so that the oracle can demand every test. */
static void show_mercy(World *world) {
    world_trace(world, "the storm ends early");
    world->calm_at = world->void_before = world->now;
    for (unsigned i = 0; i < world->scenario.machines; i++) {
        Machine *machine = &world->machines[i];
        machine->paused_until = machine->cut_off_until = 0;
        while (machine_end_frozen_executor(machine)) {
        }
    }
}

static void tick(World *world, const Event *event) {
    if (world->now < world->calm_at && has_suspect(site_farm(world)))
        show_mercy(world);
    rage(world);
    for (unsigned i = 0; i < MOST_MACHINES; i++)
        machine_tick(&world->machines[i]);
    site_tick(world);
    world_schedule(world, TICK_MS, *event);
}

/* ---- The whole ---- */

bool world_step(World *world) {
    GSequenceIter *first = g_sequence_get_begin_iter(world->events);
    Event *event = g_sequence_get(first);
    g_sequence_remove(first);
    world->now = event->at;
    event->handle(world, event);
    event_free(event);
    if (world->now > world->scenario.storm + AMPLE_MS)
        world_violate(world, "the farm is stuck");
    return !world->violation;
}

static bool is_finished(const World *world) {
    for (unsigned i = 0; i < world->scenario.suites; i++)
        if (!world->suites[i].verified || !world->suites[i].accepted)
            return false;
    for (unsigned i = 0; i < MOST_MACHINES; i++)
        if (world->machines[i].executors->len > 0)
            return false;
    const Farm *farm = site_farm(world);
    return farm && farm->assignments->len == 0 && g_hash_table_size(farm->leases_by_id) == 0;
}

bool world_finish(World *world) {
    while (!is_finished(world) && world_step(world)) {
    }
    return !world->violation;
}

Suite *world_suite(World *world, const JobSpec *spec) {
    return &world->suites[g_ascii_digit_value(*spec->directory)];
}

static Module *module_of(char letter, size_t name_size, uint32_t counters) {
    static GHashTable *made;
    if (!made)
        made = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree char *key = g_strdup_printf("%c %zu %u", letter, name_size, counters);
    Module *module = g_hash_table_lookup(made, key);
    if (!module) {
        g_autofree char *prefix = g_strnfill(name_size, letter);
        g_autofree uint32_t *sizes = g_new(uint32_t, counters);
        for (uint32_t i = 0; i < counters; i++)
            sizes[i] = 1;
        module = synthetic_module(prefix, sizes, counters);
        g_hash_table_insert(made, g_steal_pointer(&key), module);
    }
    return module;
}

/* Most tests are short and a few are long, as in a compiler's suite. */
static SimTest *invent_tests(World *world) {
    static const Verdict verdicts[] = {VERDICT__FAILED, VERDICT__SKIPPED};
    SimTest *tests = g_new0(SimTest, world->scenario.tests);
    for (uint32_t i = 0; i < world->scenario.tests; i++) {
        double share = g_rand_double(world->chance);
        tests[i].duration =
            1 + (Millis)(share * share * share * (double)world->scenario.longest_test);
        size_t kind = (size_t)world_roll(world, 0, 9);
        tests[i].verdict = kind < G_N_ELEMENTS(verdicts) ? verdicts[kind] : VERDICT__PASSED;
        tests[i].expected_to_fail = kind == G_N_ELEMENTS(verdicts);
    }
    tests[world->scenario.tests - 1].large_delta = world->scenario.large_delta;
    return tests;
}

World *world_new(Scenario scenario) {
    g_assert_cmpuint(scenario.tests, <=, scenario.large_module ? FEW_TESTS : MOST_TESTS);
    uint32_t counters = scenario.tests <= FEW_TESTS ? FEW_TESTS : MOST_TESTS;
    World *world = g_new(World, 1);
    *world = (World){
        .scenario = scenario,
        .chance = g_rand_new_with_seed(scenario.seed),
        .events = g_sequence_new(NULL),
        .calm_at = scenario.storm,
        .modules = {module_of('a', 1, counters),
                    module_of('b', scenario.large_module ? LARGE_NAME_SIZE : 1, counters)},
        .granted_leases = g_hash_table_new(NULL, NULL),
    };
    for (unsigned i = 0; i < scenario.suites; i++)
        world->suites[i].tests =
            scenario.history && i > 0
                ? g_memdup2(world->suites[0].tests, scenario.tests * sizeof(SimTest))
                : invent_tests(world);
    site_init(world);
    for (unsigned i = 0; i < MOST_MACHINES; i++)
        machine_init(&world->machines[i], world);
    world_schedule(world, 0, (Event){.handle = tick});
    return world;
}

static void free_scheduled(void *event, void *context G_GNUC_UNUSED) {
    event_free(event);
}

void world_free(World *world) {
    site_clear(world);
    for (unsigned i = 0; i < MOST_MACHINES; i++)
        machine_clear(&world->machines[i]);
    for (unsigned i = 0; i < MOST_SUITES; i++)
        g_free(world->suites[i].tests);
    g_sequence_foreach(world->events, free_scheduled, NULL);
    g_sequence_free(world->events);
    g_hash_table_unref(world->granted_leases);
    g_rand_free(world->chance);
    g_free(world->violation);
    g_free(world);
}
