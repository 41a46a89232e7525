/* Runs a range of seeds, and says what they went through. Exits with 1 if any broke a promise. */
#include "shared/base/log.h"
#include "tests/sim/world.h"
#include "tests/unit/complain.h"

static void add_tally(Tally *sum, const Tally *tally) {
    for (Mishap mishap = 0; mishap < MISHAPS; mishap++)
        sum->mishaps[mishap] += tally->mishaps[mishap];
    sum->tests += tally->tests;
    sum->attempts += tally->attempts;
    sum->reused += tally->reused;
    sum->deltas_repeated += tally->deltas_repeated;
    sum->deltas_refused += tally->deltas_refused;
    sum->failures_taken_back += tally->failures_taken_back;
    sum->checkpoints += tally->checkpoints;
}

static void print_count(uint64_t count, const char *what) {
    g_print("%12" G_GUINT64_FORMAT " %s\n", count, what);
}

static void print_tally(const Tally *tally) {
    print_count(tally->tests, "tests verified");
    print_count(tally->attempts, "attempts started");
    print_count(tally->reused, "of them reused");
    print_count(tally->deltas_repeated, "deltas accepted again");
    print_count(tally->deltas_refused, "deltas refused");
    print_count(tally->failures_taken_back, "failures taken back");
    print_count(tally->checkpoints, "checkpoints");
    for (Mishap mishap = 0; mishap < MISHAPS; mishap++)
        print_count(tally->mishaps[mishap], mishap_names[mishap]);
}

int main(int argc, char **argv) {
    int first = 1;
    int seeds = 1;
    gboolean trace = FALSE;
    const GOptionEntry entries[] = {
        {"first", 0, 0, G_OPTION_ARG_INT, &first, "The first seed (default: 1)", "SEED"},
        {"seeds", 0, 0, G_OPTION_ARG_INT, &seeds, "How many to run (default: 1)", "N"},
        {"trace", 0, 0, G_OPTION_ARG_NONE, &trace, "Print every message, mishap and log line",
         NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) options = g_option_context_new(NULL);
    g_option_context_add_main_entries(options, entries, NULL);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(options, &argc, &argv, &error))
        return complain(error);
    log_set_level(trace ? LOG_LEVEL_INFO : LOG_LEVEL_SILENT);

    Tally sum = {0};
    uint64_t failures = 0;
    for (int i = 0; i < seeds; i++) {
        uint32_t seed = (uint32_t)first + (uint32_t)i;
        g_autoptr(World) world = world_new(scenario_of_seed(seed));
        world->tracing = trace;
        if (!world_finish(world)) {
            g_print("%s. Replay it with --first %u --trace\n", world->violation, seed);
            failures++;
        }
        add_tally(&sum, &world->tally);
    }
    print_count((uint64_t)seeds, "seeds");
    print_count(failures, "seeds failed");
    print_tally(&sum);
    return failures > 0;
}
