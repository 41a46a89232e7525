#include "shared/merge/merge.h"

#include "cli/claims.h"
#include "cli/commands.h"
#include "cli/ledger.h"
#include "cli/llvm_options.h"
#include "cli/options.h"
#include "shared/files.h"
#include "shared/merge/shard_manifest.h"
#include "shared/merge/shards.h"
#include "shared/problem.h"
#include "shared/profile/indexed_reader.h"
#include "shared/profile/raw_profile.h"

static const Usage usage = {
    .arguments = "FILE|DIR...",
    .summary =
        "Sums raw and indexed profiles, of any versions, into one indexed profile. A damaged file\n"
        "is named and left out, and the exit code is then 3. Options may also be spelled as for\n"
        "llvm-profdata merge, such as -sparse, -j=4 or @FILE.",
    .examples = "  covfarm merge -o all.profdata profiles/\n"
                "  covfarm merge -o all.profdata --sparse -f list.txt\n"
                "  covfarm merge -o all.profdata --shards 8 artifacts/\n"
                "  covfarm merge -o train.profdata --weighted-input 10,hot.profraw cold.profraw\n"
                "  covfarm merge -o all.profdata --search build/bin counters-only/\n",
};

/* What a file that is left out does to the merge. */
typedef enum {
    FAILURE_REPORTED,
    FAILURE_FATAL,
    FAILURE_FORGIVEN,
} FailureMode;

typedef struct {
    char *output;
    GStrv paths;
    GStrv lists;
    GStrv weighted;
    GStrv search;
    char *binary_file;
    char *debug_info;
    char *failure_mode;
    int threads;
    int shards;
    int indexed_version;
    gboolean sparse;
    gboolean keep_vtable_names;
    gboolean strict;
    gboolean ignore_manifests;
} Arguments;

static void arguments_clear(Arguments *arguments) {
    g_free(arguments->output);
    g_strfreev(arguments->paths);
    g_strfreev(arguments->lists);
    g_strfreev(arguments->weighted);
    g_strfreev(arguments->search);
    g_free(arguments->binary_file);
    g_free(arguments->debug_info);
    g_free(arguments->failure_mode);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arguments, arguments_clear)

static bool parse(char **argv, Arguments *arguments, GError **error) {
    gboolean implied;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &arguments->output, "The profile to write",
         "FILE"},
        {"input-files", 'f', 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments->lists,
         "Read inputs from a list, one [WEIGHT,]PATH a line; - is standard input", "FILE"},
        {"weighted-input", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments->weighted,
         "Count a file or folder several times", "WEIGHT,PATH"},
        {"sparse", 0, 0, G_OPTION_ARG_NONE, &arguments->sparse,
         "Leave out functions that never ran", NULL},
        {"num-threads", 'j', 0, G_OPTION_ARG_INT, &arguments->threads,
         "Files to read at a time (default: the cores)", "N"},
        {"failure-mode", 0, 0, G_OPTION_ARG_STRING, &arguments->failure_mode,
         "any: write nothing if a file is damaged; all: exit 0 unless all are", "MODE"},
        {"strict", 0, 0, G_OPTION_ARG_NONE, &arguments->strict,
         "Exit 3 on warnings too, such as an empty file", NULL},
        {"shards", 0, 0, G_OPTION_ARG_INT, &arguments->shards,
         "Expect this many shards of 'run --shard', even if no manifest arrived", "N"},
        {"ignore-manifests", 0, 0, G_OPTION_ARG_NONE, &arguments->ignore_manifests,
         "Merge any choice of shards, without accounting for them", NULL},
        {"search", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments->search,
         "A binary that wrote the profiles, or a folder of them", "PATH"},
        {"indexed-version", 0, 0, G_OPTION_ARG_INT, &arguments->indexed_version,
         "The version to write, 7 to 13 (default: the compiler's)", "N"},
        {"keep-vtable-symbols", 0, 0, G_OPTION_ARG_NONE, &arguments->keep_vtable_names,
         "Keep the names of vtables", NULL},
        /* For scripts that were written for llvm-profdata. */
        {"binary-file", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &arguments->binary_file,
         NULL, NULL},
        {"debug-info", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &arguments->debug_info, NULL,
         NULL},
        {"instr", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &implied, NULL, NULL},
        {"binary", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &implied, NULL, NULL},
        WORDS_OPTION(&arguments->paths),
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = options_new(&usage, entries);
    return llvm_options_parse(context, argv, error);
}

/* An indexed profile may be an input too, so that a sum can grow in place. No other input may. */
static bool claim_files(const Arguments *arguments, const GArray *inputs, GError **error) {
    if (!claim_output(arguments->output, error))
        return false;
    for (char **list = arguments->lists; list && *list; list++)
        if (!claim_input(*list, "the list of inputs", error))
            return false;
    for (char **binary = arguments->search; binary && *binary; binary++)
        if (!claim_input(*binary, "a binary", error))
            return false;
    if (!claim_input(arguments->binary_file, "a binary", error) ||
        !claim_input(arguments->debug_info, "a binary", error))
        return false;

    g_autoptr(GBytes) earlier = g_file_test(arguments->output, G_FILE_TEST_IS_REGULAR)
                                    ? map_file(arguments->output, NULL)
                                    : NULL;
    if (earlier && raw_file_has_magic(bytes_of(earlier))) /* as after "-o *.profraw" */
        return claim_input(arguments->output, "a raw profile", error);
    for (guint i = 0; earlier && i < inputs->len; i++)
        if (is_same_file(g_array_index(inputs, MergeInput, i).path, arguments->output))
            return indexed_read(bytes_of(earlier), &(IndexedProfile){0}, NULL) ||
                   claim_input(arguments->output, "an input that cannot be read", error);
    return true;
}

static bool check_arguments(const Arguments *arguments, FailureMode *mode, GError **error) {
    const char *name = arguments->failure_mode;
    if (!name)
        *mode = FAILURE_REPORTED;
    else if (g_str_equal(name, "any"))
        *mode = FAILURE_FATAL;
    else if (g_str_equal(name, "all") || g_str_equal(name, "warn"))
        *mode = FAILURE_FORGIVEN;
    else
        return fail(error, EXIT_USAGE, "--failure-mode is any, all or warn, not '%s'", name);
    if (!arguments->output)
        return fail(error, EXIT_USAGE, "name the profile to write with -o FILE");
    if (g_str_equal(arguments->output, "-"))
        return fail(error, EXIT_USAGE, "for standard output, use -o /dev/stdout");
    if (!arguments->paths && !arguments->lists && !arguments->weighted)
        return fail(error, EXIT_USAGE, "name the files or folders to merge; see '%s --help'",
                    g_get_prgname());
    if (arguments->threads < 0)
        return fail(error, EXIT_USAGE, "-j cannot be negative");
    if (arguments->shards < 0 || arguments->shards > SHARD_LIMIT)
        return fail(error, EXIT_USAGE, "--shards is a number from 1 to %d", SHARD_LIMIT);
    if (arguments->shards && arguments->ignore_manifests)
        return fail(error, EXIT_USAGE, "give --shards or --ignore-manifests, not both");
    return reduce_check_version((unsigned)arguments->indexed_version, error) &&
           check_writable(arguments->output, error);
}

static GArray *gather_inputs(const Arguments *arguments, GError **error) {
    g_autoptr(GArray) inputs = merge_inputs_new();
    for (char **path = arguments->paths; path && *path; path++)
        if (!merge_inputs_add(inputs, *path, 1, arguments->output, error))
            return NULL;
    for (char **entry = arguments->weighted; entry && *entry; entry++)
        if (!merge_inputs_add_weighted(inputs, *entry, arguments->output, error))
            return NULL;
    for (char **list = arguments->lists; list && *list; list++)
        if (!merge_inputs_add_list(inputs, *list, arguments->output, error))
            return NULL;
    return g_steal_pointer(&inputs);
}

static BinaryIndex *gather_binaries(const Arguments *arguments, GError **error) {
    g_autoptr(BinaryIndex) index = binary_index_of((const char *const *)arguments->search, error);
    if (!index ||
        (arguments->binary_file && !binary_index_add(index, arguments->binary_file, error)) ||
        (arguments->debug_info && !binary_index_add(index, arguments->debug_info, error)))
        return NULL;
    return g_steal_pointer(&index);
}

/* Prints and removes the problems. Returns the gravest one's severity. */
static Severity flush_problems(GPtrArray *problems) {
    Severity gravest = SEVERITY__NOTE;
    for (guint i = 0; i < problems->len; i++) {
        const Problem *problem = problems->pdata[i];
        fprintf(stderr, "covfarm: %s [%s]\n", problem->message, problem->kind);
        gravest = MAX(gravest, problem->severity);
    }
    g_ptr_array_set_size(problems, 0);
    return gravest;
}

static bool write_profile(Merge *merge, const Arguments *arguments, GPtrArray *problems,
                          GError **error) {
    ReduceOptions options = {.indexed_version = (unsigned)arguments->indexed_version,
                             .sparse = arguments->sparse,
                             .keep_vtable_names = arguments->keep_vtable_names,
                             .inputs_are_files = true};
    g_autoptr(AtomicFile) file = atomic_file_open(arguments->output, error);
    return file && merge_write(merge, &options, atomic_file_stream(file), problems, error) &&
           atomic_file_commit(file, false, error);
}

/* Appends a problem for each input that the ledger knows as incomplete, and returns the hashes of
 * the indexed inputs. A shard's manifest has already told as much. */
static GHashTable *recall_inputs(const Arguments *arguments, const GArray *inputs,
                                 GPtrArray *problems) {
    GHashTable *hashes =
        g_hash_table_new_full(content_hash_bucket, content_hash_equal, g_free, NULL);
    for (guint i = 0; i < inputs->len; i++) {
        const char *path = g_array_index(inputs, MergeInput, i).path;
        g_autoptr(GBytes) content =
            g_str_has_suffix(path, ".profraw") ? NULL : map_file(path, NULL);
        if (!content || !indexed_has_magic(bytes_of(content)))
            continue;
        ContentHash hash = content_hash(bytes_of(content));
        g_hash_table_add(hashes, g_memdup2(&hash, sizeof hash));
        g_autofree char *manifest = shard_manifest_path(path);
        if (!arguments->ignore_manifests && g_file_test(manifest, G_FILE_TEST_EXISTS))
            continue;
        json_auto_t *record = ledger_find(path, &hash);
        if (json_is_false(json_object_get(record, "complete")))
            g_ptr_array_add(problems, problem_new(SEVERITY__LOSS, "incomplete-input",
                                                  "%s was incomplete when it was written", path));
    }
    return hashes;
}

/* So that `report` refuses an incomplete one. */
static void record_output(const char *path, bool whole, GHashTable *input_hashes) {
    ContentHash hash;
    if (!hash_of_file(path, &hash))
        return;
    if (whole)
        ledger_add_whole_merge(path, &hash);
    else
        ledger_add_incomplete_merge(path, &hash, g_hash_table_contains(input_hashes, &hash));
}

static bool merge_all(const Arguments *arguments, FailureMode mode, GArray *inputs,
                      const BinaryIndex *binaries, GError **error) {
    g_autoptr(GPtrArray) problems = problem_array_new();
    if (!arguments->ignore_manifests)
        shards_check(inputs, (unsigned)arguments->shards, problems);
    Severity sharding = flush_problems(problems);
    g_autoptr(GHashTable) input_hashes = recall_inputs(arguments, inputs, problems);
    bool inherits_loss = flush_problems(problems) >= SEVERITY__LOSS;
    unsigned threads = arguments->threads ? (unsigned)arguments->threads : g_get_num_processors();
    g_autoptr(Merge) merge = merge_read(inputs, binaries, threads, problems);
    Severity reading = flush_problems(problems);
    if (inherits_loss && !arguments->ignore_manifests)
        reading = SEVERITY__LOSS;
    if (merge_files_counted(merge) == 0)
        return fail(error, EXIT_INCOMPLETE, "there is no profile to merge; %s is not written",
                    arguments->output);
    if (MAX(reading, sharding) >= SEVERITY__LOSS && mode == FAILURE_FATAL)
        return fail(error, EXIT_INCOMPLETE, "%s is not written, because of --failure-mode=any",
                    arguments->output);
    if (mode == FAILURE_FORGIVEN)
        reading = MIN(reading, SEVERITY__WARNING);
    reading = MAX(reading, sharding);

    bool written = write_profile(merge, arguments, problems, error);
    Severity writing = flush_problems(problems);
    if (!written)
        return false;
    bool passes = MAX(reading, writing) < (arguments->strict ? SEVERITY__WARNING : SEVERITY__LOSS);
    record_output(arguments->output, passes && !inherits_loss, input_hashes);
    return passes ||
           fail(error, EXIT_INCOMPLETE, "%s is written, but incomplete", arguments->output);
}

ExitCode command_merge(int argc G_GNUC_UNUSED, char **argv) {
    g_auto(Arguments) arguments = {0};
    g_autoptr(GError) error = NULL;
    FailureMode mode = FAILURE_REPORTED;
    if (!parse(argv, &arguments, &error) || !check_arguments(&arguments, &mode, &error))
        return report_error(error, EXIT_USAGE);
    g_autoptr(GArray) inputs = gather_inputs(&arguments, &error);
    g_autoptr(BinaryIndex) binaries = inputs && claim_files(&arguments, inputs, &error)
                                          ? gather_binaries(&arguments, &error)
                                          : NULL;
    if (!binaries)
        return report_error(error, EXIT_USAGE);
    if (!merge_all(&arguments, mode, inputs, binaries, &error))
        return report_error(error, EXIT_INCOMPLETE);
    return EXIT_WHOLE;
}
