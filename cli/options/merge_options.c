#include "cli/options/merge_options.h"

#include "cli/options/llvm_options.h"
#include "cli/options/options.h"
#include "client/claims.h"
#include "client/merge/inputs.h"
#include "client/merge/shard_manifest.h"
#include "shared/os/files.h"
#include "shared/profile/indexed_reader.h"
#include "shared/profile/raw_profile.h"
#include "shared/profile/reduce.h"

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

void merge_options_clear(MergeOptions *options) {
    g_free(options->output);
    g_strfreev(options->paths);
    g_strfreev(options->lists);
    g_strfreev(options->weighted);
    g_strfreev(options->search);
    g_free(options->binary_file);
    g_free(options->debug_info);
}

static bool take_failure_mode(const char *name, FailureMode *mode, GError **error) {
    if (!name)
        *mode = FAILURE_REPORTED;
    else if (g_str_equal(name, "any"))
        *mode = FAILURE_FATAL;
    else if (g_str_equal(name, "all") || g_str_equal(name, "warn"))
        *mode = FAILURE_FORGIVEN;
    else
        return fail(error, ERROR_INVALID, "--failure-mode is any, all or warn, not '%s'", name);
    return true;
}

static bool check(const MergeOptions *options, GError **error) {
    if (!options->output)
        return fail(error, ERROR_INVALID, "name the profile to write with -o FILE");
    if (g_str_equal(options->output, "-"))
        return fail(error, ERROR_INVALID, "for standard output, use -o /dev/stdout");
    if (!options->paths && !options->lists && !options->weighted)
        return fail(error, ERROR_INVALID, "name the files or folders to merge; see '%s --help'",
                    g_get_prgname());
    if (options->threads < 0)
        return fail(error, ERROR_INVALID, "-j cannot be negative");
    if (options->shards < 0 || options->shards > SHARD_LIMIT)
        return fail(error, ERROR_INVALID, "--shards is a number from 1 to %d", SHARD_LIMIT);
    if (options->shards && options->ignore_manifests)
        return fail(error, ERROR_INVALID, "give --shards or --ignore-manifests, not both");
    return reduce_check_version((unsigned)options->indexed_version, error) &&
           check_writable(options->output, error);
}

bool merge_options_parse(MergeOptions *options, char **argv, GError **error) {
    g_autofree char *failure_mode = NULL;
    gboolean implied;
    const GOptionEntry entries[] = {
        {"output", 'o', OPTION_PATH, G_OPTION_ARG_FILENAME, &options->output,
         "The profile to write", "FILE"},
        {"input-files", 'f', OPTION_PATH, G_OPTION_ARG_FILENAME_ARRAY, &options->lists,
         "Read inputs from a list, one [WEIGHT,]PATH a line; - is standard input", "FILE"},
        {"weighted-input", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->weighted,
         "Count a file or folder several times", "WEIGHT,PATH"},
        {"sparse", 0, 0, G_OPTION_ARG_NONE, &options->sparse, "Leave out functions that never ran",
         NULL},
        {"num-threads", 'j', 0, G_OPTION_ARG_INT, &options->threads,
         "Files to read at a time (default: the cores)", "N"},
        {"failure-mode", 0, 0, G_OPTION_ARG_STRING, &failure_mode,
         "any: write nothing if a file is damaged; all: exit 0 unless all are", "MODE"},
        {"strict", 0, 0, G_OPTION_ARG_NONE, &options->strict,
         "Exit 3 on warnings too, such as an empty file", NULL},
        {"shards", 0, 0, G_OPTION_ARG_INT, &options->shards,
         "Expect this many shards of 'run --shard', even if no manifest arrived", "N"},
        {"ignore-manifests", 0, 0, G_OPTION_ARG_NONE, &options->ignore_manifests,
         "Merge any choice of shards, without accounting for them", NULL},
        {"search", 0, OPTION_PATH, G_OPTION_ARG_FILENAME_ARRAY, &options->search,
         "A binary that wrote the profiles, or a folder of them", "PATH"},
        {"indexed-version", 0, 0, G_OPTION_ARG_INT, &options->indexed_version,
         "The indexed version to write (default: the compiler's)", "N"},
        {"keep-vtable-symbols", 0, 0, G_OPTION_ARG_NONE, &options->keep_vtable_names,
         "Keep the names of vtables", NULL},
        /* For scripts that were written for llvm-profdata. */
        {"binary-file", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &options->binary_file, NULL,
         NULL},
        {"debug-info", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &options->debug_info, NULL,
         NULL},
        {"instr", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &implied, NULL, NULL},
        {"binary", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &implied, NULL, NULL},
        WORDS_OPTION(&options->paths),
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = options_new(&usage, entries);
    return llvm_options_parse(context, argv, error) &&
           take_failure_mode(failure_mode, &options->failure_mode, error) && check(options, error);
}

/* An indexed profile may be an input too, so that a sum can grow in place. No other input may. */
static bool claim_files(const MergeOptions *options, const GArray *inputs, GError **error) {
    if (!claim_output(options->output, error))
        return false;
    for (char **list = options->lists; list && *list; list++)
        if (!claim_input(*list, "the list of inputs", error))
            return false;
    for (char **binary = options->search; binary && *binary; binary++)
        if (!claim_input(*binary, "a binary", error))
            return false;
    if (!claim_input(options->binary_file, "a binary", error) ||
        !claim_input(options->debug_info, "a binary", error))
        return false;

    g_autoptr(GBytes) earlier = g_file_test(options->output, G_FILE_TEST_IS_REGULAR)
                                    ? map_file(options->output, NULL)
                                    : NULL;
    if (earlier && raw_file_has_magic(bytes_of(earlier))) /* as after "-o *.profraw" */
        return claim_input(options->output, "a raw profile", error);
    for (guint i = 0; earlier && g_bytes_get_size(earlier) > 0 && i < inputs->len; i++)
        if (is_same_file(g_array_index(inputs, MergeInput, i).path, options->output))
            return indexed_read(bytes_of(earlier), &(IndexedProfile){0}, NULL) ||
                   claim_input(options->output, "an input that cannot be read", error);
    return true;
}

GArray *merge_options_inputs(const MergeOptions *options, GError **error) {
    g_autoptr(GArray) inputs = merge_inputs_new();
    for (char **path = options->paths; path && *path; path++)
        if (!merge_inputs_add(inputs, *path, 1, options->output, error))
            return NULL;
    for (char **entry = options->weighted; entry && *entry; entry++)
        if (!merge_inputs_add_weighted(inputs, *entry, options->output, error))
            return NULL;
    for (char **list = options->lists; list && *list; list++)
        if (!merge_inputs_add_list(inputs, *list, options->output, error))
            return NULL;
    return claim_files(options, inputs, error) ? g_steal_pointer(&inputs) : NULL;
}

BinaryIndex *merge_options_binaries(const MergeOptions *options, GError **error) {
    g_autoptr(BinaryIndex) index = binary_index_of((const char *const *)options->search, error);
    if (!index || (options->binary_file && !binary_index_add(index, options->binary_file, error)) ||
        (options->debug_info && !binary_index_add(index, options->debug_info, error)))
        return NULL;
    return g_steal_pointer(&index);
}
