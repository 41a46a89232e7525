#include "worker/reuse/check.h"

#include "shared/job/problem.h"

#include <xxhash.h>

enum {
    MOST_RUNS = 8
};

/* One counted module of the kept test. */
typedef struct {
    const PresentBuild *build;
    CounterSum *kept;
    CounterSum *first; /* of the first run */
    GArray
        *suspects; /* of uint32_t: the functions that every run so far reached in one other way */
} ModuleReach;

struct ReuseCheck {
    const Finished *reused;
    GArray *modules;
    unsigned runs;
    char *other_verdict;
    char *new_module; /* that every run so far has counted, and the kept test did not */
};

bool reuse_check_chooses(const ReuseSpec *spec, const char *test) {
    uint64_t draw = XXH3_64bits_withSeed(test, strlen(test), spec->check_seed);
    return (double)(draw >> 11) * 100 < spec->check_percent * (double)(UINT64_C(1) << 53);
}

static void reach_clear(void *data) {
    ModuleReach *reach = data;
    counter_sum_free(reach->kept);
    counter_sum_free(reach->first);
    g_array_unref(reach->suspects);
}

static const ModuleUse *find_counted(const Finished *finished, const char *path) {
    for (size_t i = 0; i < finished->collected->n_modules; i++) {
        const ModuleUse *use = finished->collected->modules[i];
        if (use->id.len > 0 && g_str_equal(use->path, path))
            return use;
    }
    return NULL;
}

static CounterSum *counts_in(const Finished *finished, const PresentBuild *build) {
    CounterSum *sum = counter_sum_new(build->known->whole);
    const ModuleUse *use = find_counted(finished, build->known->path);
    if (use)
        counter_sum_add(sum, BYTES_OF_FIELD(use->counts), NULL);
    return sum;
}

ReuseCheck *reuse_check_new(PresentBuilds *builds, const Finished *reused) {
    ReuseCheck *check = g_new0(ReuseCheck, 1);
    check->reused = reused;
    check->modules = g_array_new(FALSE, FALSE, sizeof(ModuleReach));
    g_array_set_clear_func(check->modules, reach_clear);
    for (size_t i = 0; i < reused->collected->n_modules; i++) {
        const PresentBuild *build = present_build_of(builds, reused->collected->modules[i]);
        if (!build)
            continue;
        ModuleReach reach = {build, counts_in(reused, build), NULL,
                             g_array_new(FALSE, FALSE, sizeof(uint32_t))};
        g_array_append_val(check->modules, reach);
    }
    return check;
}

void reuse_check_free(ReuseCheck *check) {
    if (!check)
        return;
    g_array_unref(check->modules);
    g_free(check->other_verdict);
    g_free(check->new_module);
    g_free(check);
}

static bool reach_alike(const ModuleReach *reach, uint32_t function, const CounterSum *first,
                        const CounterSum *second) {
    const FunctionRecord *record = &reach->build->layout->functions[function].record;
    const uint64_t *a = counter_sum_counters(first) + record->first_counter;
    const uint64_t *b = counter_sum_counters(second) + record->first_counter;
    for (uint32_t i = 0; i < record->counter_count; i++)
        if (!a[i] != !b[i])
            return false;
    return true;
}

static void compare_reach(ModuleReach *reach, const Finished *run) {
    g_autoptr(CounterSum) counts = counts_in(run, reach->build);
    for (guint i = reach->suspects->len; i-- > 0;)
        if (!reach_alike(reach, g_array_index(reach->suspects, uint32_t, i), reach->first, counts))
            g_array_remove_index(reach->suspects, i);
    if (reach->first)
        return;
    for (uint32_t function = 0; function < reach->build->layout->shape.records; function++)
        if (!reach_alike(reach, function, reach->kept, counts))
            g_array_append_val(reach->suspects, function);
    reach->first = g_steal_pointer(&counts);
}

static void compare_modules(ReuseCheck *check, const Finished *run) {
    if (check->new_module && !find_counted(run, check->new_module))
        g_clear_pointer(&check->new_module, g_free);
    for (size_t i = 0; check->runs == 1 && !check->new_module && i < run->collected->n_modules;
         i++) {
        const ModuleUse *use = run->collected->modules[i];
        if (use->id.len > 0 && !find_counted(check->reused, use->path))
            check->new_module = g_strdup(use->path);
    }
}

static const ModuleReach *first_suspect(const ReuseCheck *check) {
    for (guint i = 0; i < check->modules->len; i++)
        if (g_array_index(check->modules, ModuleReach, i).suspects->len > 0)
            return &g_array_index(check->modules, ModuleReach, i);
    return NULL;
}

bool reuse_check_add(ReuseCheck *check, const Finished *run) {
    check->runs++;
    const TestResult *kept = check->reused->result;
    if (run->result->verdict != kept->verdict || !g_str_equal(run->result->code, kept->code)) {
        check->other_verdict = g_strdup(run->result->code);
        return false;
    }
    compare_modules(check, run);
    for (guint i = 0; i < check->modules->len; i++)
        compare_reach(&g_array_index(check->modules, ModuleReach, i), run);
    return check->runs < MOST_RUNS && (check->new_module || first_suspect(check));
}

Problem *reuse_check_conclude(const ReuseCheck *check) {
    if (check->other_verdict)
        return problem_new(PROBLEM_REUSE_MISMATCH,
                           "it would have been reused as %s, but gave %s when it ran. If it "
                           "depends on the clock, the network or chance, name it with --always-run",
                           check->reused->result->code, check->other_verdict);
    const ModuleReach *reach = first_suspect(check);
    g_autofree char *place =
        reach
            ? present_build_function_name(reach->build, g_array_index(reach->suspects, uint32_t, 0))
            : g_strdup(check->new_module);
    if (!place)
        return NULL;
    return problem_new(PROBLEM_REUSE_MISMATCH,
                       "it would have been reused, but reached other code of %s in each of %u "
                       "runs. If it depends on the clock, the network or chance, name it with "
                       "--always-run",
                       place, check->runs);
}
