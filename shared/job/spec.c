#include "shared/job/spec.h"

#include <xxhash.h>

bool job_is_narrowed(const JobSpec *spec) {
    const Selection *chosen = spec->selection;
    return *chosen->filter || *chosen->filter_out || chosen->by_name || chosen->shards > 1;
}

char *job_title(const JobSpec *spec) {
    const SuiteSpec *suite = spec->suite;
    if (suite->kind == SUITE_KIND__FOREGROUND && suite->n_commands > 0)
        return g_strdup(suite->commands[0]);
    if (suite->n_paths == 0 && suite->n_commands > 0)
        return g_strdup("commands from a pipe");
    return suite->n_paths > 1
               ? g_strdup_printf("%s and %zu more", suite->paths[0], suite->n_paths - 1)
               : g_strdup(suite->n_paths ? suite->paths[0] : suite->program);
}

uint64_t job_suite_key(const JobSpec *spec) {
    uint64_t key = spec->suite->kind;
    for (size_t i = 0; i < spec->suite->n_paths; i++)
        key = XXH3_64bits_withSeed(spec->suite->paths[i], strlen(spec->suite->paths[i]), key);
    return key | 1ULL << 63;
}
