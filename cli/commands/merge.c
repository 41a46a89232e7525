#include "client/merge/merge.h"

#include "cli/commands/commands.h"
#include "cli/options/merge_options.h"
#include "client/merge/shards.h"
#include "client/merge_record.h"
#include "shared/job/problem.h"
#include "shared/os/files.h"

/* Prints and removes the problems. Returns the gravest one's severity. */
static Severity flush_problems(GPtrArray *problems) {
    Severity gravest = SEVERITY__NOTE;
    for (guint i = 0; i < problems->len; i++) {
        const Problem *problem = problems->pdata[i];
        g_printerr("covfarm: %s [%s]\n", problem->message, problem->kind);
        gravest = MAX(gravest, problem->severity);
    }
    g_ptr_array_set_size(problems, 0);
    return gravest;
}

static bool write_profile(Merge *merge, const MergeOptions *options, GPtrArray *problems,
                          GError **error) {
    ReduceOptions reduce = {.indexed_version = (unsigned)options->indexed_version,
                            .sparse = options->sparse,
                            .keep_vtable_names = options->keep_vtable_names,
                            .inputs_are_files = true};
    g_autoptr(AtomicFile) file = atomic_file_open(options->output, error);
    return file && merge_write(merge, &reduce, atomic_file_stream(file), problems, error) &&
           atomic_file_commit(file, false, error);
}

static bool merge_all(const MergeOptions *options, GArray *inputs, const BinaryIndex *binaries,
                      GError **error) {
    g_autoptr(GPtrArray) problems = problem_array_new();
    if (!options->ignore_manifests)
        shards_check(inputs, (unsigned)options->shards, problems);
    Severity sharding = flush_problems(problems);
    g_auto(MergeRecord) record = merge_record_of(inputs, !options->ignore_manifests, problems);
    bool inherits_loss = flush_problems(problems) >= SEVERITY__LOSS;
    unsigned threads = options->threads ? (unsigned)options->threads : g_get_num_processors();
    g_autoptr(Merge) merge = merge_read(inputs, binaries, threads, problems);
    Severity reading = flush_problems(problems);
    if (inherits_loss && !options->ignore_manifests)
        reading = SEVERITY__LOSS;
    if (merge_files_counted(merge) == 0)
        return fail(error, ERROR_FAILED, "there is no profile to merge; %s is not written",
                    options->output);
    if (MAX(reading, sharding) >= SEVERITY__LOSS && options->failure_mode == FAILURE_FATAL)
        return fail(error, ERROR_FAILED, "%s is not written, because of --failure-mode=any",
                    options->output);
    if (options->failure_mode == FAILURE_FORGIVEN)
        reading = MIN(reading, SEVERITY__WARNING);
    reading = MAX(reading, sharding);

    bool written = write_profile(merge, options, problems, error);
    Severity writing = flush_problems(problems);
    if (!written)
        return false;
    bool passes = MAX(reading, writing) < (options->strict ? SEVERITY__WARNING : SEVERITY__LOSS);
    merge_record_keep(&record, options->output,
                      MAX(reading, writing) < SEVERITY__LOSS && !inherits_loss);
    return passes || fail(error, ERROR_FAILED, "%s is written, but incomplete", options->output);
}

ExitCode command_merge(int argc G_GNUC_UNUSED, char **argv) {
    g_auto(MergeOptions) options = {0};
    g_autoptr(GError) error = NULL;
    if (!merge_options_parse(&options, argv, &error))
        return report_error(error, EXIT_USAGE);
    g_autoptr(GArray) inputs = merge_options_inputs(&options, &error);
    g_autoptr(BinaryIndex) binaries = inputs ? merge_options_binaries(&options, &error) : NULL;
    if (!binaries)
        return report_error(error, EXIT_USAGE);
    if (!merge_all(&options, inputs, binaries, &error))
        return report_error(error, EXIT_INCOMPLETE);
    return EXIT_OK;
}
