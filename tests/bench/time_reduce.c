/* usage: time_reduce RAW OUT
 * Does with one raw file what a coordinator does with a job's module and deltas, and prints the
 * seconds that each step took and the peak memory, as JSON. */
#include "shared/base/error.h"
#include "shared/job/problem.h"
#include "shared/os/files.h"
#include "shared/profile/reduce.h"
#include "tests/unit/complain.h"

#include <sys/resource.h>

static void lap(const char *step) {
    static gint64 last;
    gint64 now = g_get_monotonic_time();
    if (step)
        printf("\"%s\": %f, ", step, (double)(now - last) / G_USEC_PER_SEC);
    last = now;
}

/* A worker's part. */
static Module *read_module(const char *path, GBytes **delta, GError **error) {
    g_autoptr(GBytes) file = map_file(path, error);
    g_autoptr(GArray) profiles = file ? raw_file_read(bytes_of(file), error) : NULL;
    if (!profiles)
        return NULL;
    const RawProfile *raw = &g_array_index(profiles, RawProfile, 0);
    g_autoptr(Module) module = module_from_raw(raw, error);
    g_autoptr(CounterSum) sum = module ? counter_sum_new(module) : NULL;
    if (!sum || !counter_sum_add_raw(sum, raw, error))
        return NULL;
    *delta = counter_sum_encode(sum);
    return g_steal_pointer(&module);
}

static bool time_steps(const char *raw, const char *output, GError **error) {
    g_autoptr(GBytes) delta = NULL;
    g_autoptr(Module) module = read_module(raw, &delta, error);
    if (!module)
        return false;
    g_autoptr(CounterSum) sum = counter_sum_new(module);
    g_autoptr(GPtrArray) problems = problem_array_new();
    lap(NULL);
    module_prepare(module);
    lap("prepare");
    g_autoptr(AtomicFile) file = atomic_file_open(output, error);
    if (!file || !counter_sum_add(sum, bytes_of(delta), error) ||
        !reduce_write(&(ReduceInput){.sum = sum, .path = raw}, 1, &(ReduceOptions){0},
                      atomic_file_stream(file), problems, error))
        return false;
    lap("reduce");
    bool committed = atomic_file_commit(file, true, error);
    lap("sync");
    return committed;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: time_reduce RAW OUT\n", stderr);
        return EXIT_FAILURE;
    }
    g_autoptr(GError) error = NULL;
    putchar('{');
    if (!time_steps(argv[1], argv[2], &error))
        return complain(error);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("\"memory\": %ld}\n", usage.ru_maxrss * 1024);
    return EXIT_SUCCESS;
}
