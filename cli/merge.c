#include "shared/merge/merge.h"

#include "cli/commands.h"
#include "cli/ledger.h"
#include "cli/options.h"
#include "shared/files.h"
#include "shared/merge/shard_manifest.h"
#include "shared/merge/shards.h"
#include "shared/problem.h"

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

static const GOptionEntry *entry_named(const GOptionEntry *entries, const char *name) {
    for (; name && entries->long_name; entries++)
        if (*name && (g_str_equal(name, entries->long_name) ||
                      (name[0] == entries->short_name && name[1] == '\0')))
            return entries;
    return NULL;
}

/* LLVM's tools take any option with one dash or two, and with a value after "=". A flag's value
 * may be true or false. Appends the word as GLib wants it, if it means anything. */
static bool add_respelled(GPtrArray *words, const char *word, const GOptionEntry *entries,
                          GError **error) {
    static const char *const yes[] = {"true", "True", "TRUE", "1", NULL};
    static const char *const no[] = {"false", "False", "FALSE", "0", NULL};
    g_auto(GStrv) parts = g_strsplit(word + strspn(word, "-"), "=", 2);
    const GOptionEntry *entry = *word == '-' ? entry_named(entries, parts[0]) : NULL;
    if (!entry)
        g_ptr_array_add(words, g_strdup(word));
    else if (parts[1] && entry->arg != G_OPTION_ARG_NONE)
        g_ptr_array_add(words, g_strconcat("--", entry->long_name, "=", parts[1], NULL));
    else if (!parts[1] || g_strv_contains(yes, parts[1]))
        g_ptr_array_add(words, g_strconcat("--", entry->long_name, NULL));
    else if (!g_strv_contains(no, parts[1]))
        return fail(error, EXIT_USAGE, "--%s is true or false, not '%s'", entry->long_name,
                    parts[1]);
    return true;
}

/* As in LLVM's tools, "@FILE" stands for the words in that file. */
static GStrv expand_response_files(char **argv, GError **error) {
    g_autoptr(GStrvBuilder) expanded = g_strv_builder_new();
    for (char **word = argv; *word; word++) {
        if (**word != '@' || !g_file_test(*word + 1, G_FILE_TEST_EXISTS)) {
            g_strv_builder_add(expanded, *word);
            continue;
        }
        g_auto(GStrv) lines = read_list_file(*word + 1, error);
        if (!lines)
            return NULL;
        for (char **line = lines; *line; line++) {
            g_auto(GStrv) words = NULL;
            if (!g_shell_parse_argv(*line, NULL, &words, error)) {
                g_prefix_error(error, "%s: ", *word + 1);
                return NULL;
            }
            g_strv_builder_addv(expanded, (const char **)words);
        }
    }
    return g_strv_builder_end(expanded);
}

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
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments->paths, NULL, NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    int argc = (int)g_strv_length(argv);
    int next = 0;
    for (; next < argc && !g_str_equal(argv[next], "--"); next++)
        if (!add_respelled(words, argv[next], entries, error))
            return false;
    for (; next <= argc; next++)
        g_ptr_array_add(words, g_strdup(argv[next]));
    g_autoptr(GOptionContext) context = options_new(&usage, entries);
    return options_parse(context, (int)words->len - 1, (char **)words->pdata, error);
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

/* So that `report` refuses it too. */
static bool fail_as_incomplete(const char *profile, GError **error) {
    json_auto_t *summary = json_pack("{s:i,s:b,s:[{s:s}]}", "version", 1, "complete", false,
                                     "problems", "message", "the merge that wrote it named a loss");
    ContentHash hash;
    if (hash_of_file(profile, &hash))
        ledger_add(&hash, summary);
    return fail(error, EXIT_INCOMPLETE, "%s is written, but incomplete", profile);
}

static bool merge_all(const Arguments *arguments, FailureMode mode, GArray *inputs,
                      const BinaryIndex *binaries, GError **error) {
    g_autoptr(GPtrArray) problems = problem_array_new();
    if (!arguments->ignore_manifests)
        shards_check(inputs, (unsigned)arguments->shards, problems);
    Severity sharding = flush_problems(problems);
    unsigned threads = arguments->threads ? (unsigned)arguments->threads : g_get_num_processors();
    g_autoptr(Merge) merge = merge_read(inputs, binaries, threads, problems);
    Severity reading = flush_problems(problems);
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
    if (written &&
        MAX(reading, writing) >= (arguments->strict ? SEVERITY__WARNING : SEVERITY__LOSS))
        return fail_as_incomplete(arguments->output, error);
    return written;
}

ExitCode command_merge(int argc G_GNUC_UNUSED, char **argv) {
    g_auto(Arguments) arguments = {0};
    g_autoptr(GError) error = NULL;
    FailureMode mode = FAILURE_REPORTED;
    g_auto(GStrv) words = expand_response_files(argv, &error);
    if (!words || !parse(words, &arguments, &error) || !check_arguments(&arguments, &mode, &error))
        return report_error(error, EXIT_USAGE);
    g_autoptr(GArray) inputs = gather_inputs(&arguments, &error);
    g_autoptr(BinaryIndex) binaries = inputs ? gather_binaries(&arguments, &error) : NULL;
    if (!binaries)
        return report_error(error, EXIT_USAGE);
    if (!merge_all(&arguments, mode, inputs, binaries, &error))
        return report_error(error, EXIT_INCOMPLETE);
    return EXIT_WHOLE;
}
