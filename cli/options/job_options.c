#include "cli/options/job_options.h"

#include "cli/options/options.h"
#include "cli/options/output_options.h"
#include "client/claims.h"
#include "client/job_names.h"
#include "client/merge/shard_manifest.h"
#include "shared/os/files.h"
#include "shared/profile/reduce.h"

#include <string.h>

enum {
    DEFAULT_TIMEOUT_S = 3600,
    MOST_RETRIES = 100,
};

static gboolean take_rerun(const char *option G_GNUC_UNUSED, const char *value, void *data,
                           GError **error G_GNUC_UNUSED) {
    JobOptions *options = data;
    g_free(options->rerun_failed);
    options->rerun_failed = g_strdup(value ? value : "");
    return TRUE;
}

static void add_common(JobOptions *options, GOptionContext *context) {
    const GOptionEntry place[] = {
        {"label", 0, 0, G_OPTION_ARG_FILENAME, &options->label,
         "A name for the job, which a farm takes in place of its number", "NAME"},
        {"directory", 0, OPTION_PATH, G_OPTION_ARG_FILENAME, &options->directory,
         "The job's working folder (default: this one)", "DIR"},
        {"env", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->env,
         "Give the tests this variable; without a value, yours", "NAME[=VALUE]"},
        G_OPTION_ENTRY_NULL,
    };
    const GOptionEntry counting[] = {
        {"module", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->modules,
         "Count only these executables and libraries", "GLOB"},
        {"exclude-module", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->exclude_modules,
         "Do not count these, such as FileCheck", "GLOB"},
        {"only-source", 0, OPTION_PATH, G_OPTION_ARG_FILENAME_ARRAY, &options->only_sources,
         "Keep only the functions whose source is under DIR", "DIR"},
        {"abrupt-exits", 0, 0, G_OPTION_ARG_STRING, &options->abrupt_exits,
         "Also count _exit and exec (exits, the default), or crashes too (all)", "drop|exits|all"},
        {"strict", 0, 0, G_OPTION_ARG_NONE, &options->strict,
         "Exit 3 on a process that wrote no profile, or a stray one", NULL},
        {"audit", 0, 0, G_OPTION_ARG_NONE, &options->audit,
         "Check the result against llvm-profdata's merge of raw files", NULL},
        {"raw-files", 0, 0, G_OPTION_ARG_NONE, &options->raw_files,
         "Preload nothing: let the profile runtime write its files", NULL},
        {"sparse", 0, 0, G_OPTION_ARG_NONE, &options->sparse, "Leave out functions that never ran",
         NULL},
        {"indexed-version", 0, 0, G_OPTION_ARG_INT, &options->indexed_version,
         "Write this version of the format (default: the compiler's)", "N"},
        G_OPTION_ENTRY_NULL,
    };
    g_option_context_add_group(context, options_group("place", "Where the tests run:",
                                                      "Show the options for where tests run", place,
                                                      options));
    g_option_context_add_group(
        context, options_group("counting", "What counts:", "Show the options for what counts",
                               counting, options));
    g_option_context_add_group(context, output_options_group(&options->outputs));
}

void job_options_add_to(JobOptions *options, GOptionContext *context) {
    *options = (JobOptions){.suite = suite_options_new(), .timeout = DEFAULT_TIMEOUT_S};
    const GOptionEntry words[] = {WORDS_OPTION(&options->words), G_OPTION_ENTRY_NULL};
    const GOptionEntry tests[] = {
        {"filter", 0, 0, G_OPTION_ARG_STRING, &options->filter, "Run only tests whose names match",
         "REGEX"},
        {"filter-out", 0, 0, G_OPTION_ARG_STRING, &options->filter_out,
         "Leave out tests whose names match", "REGEX"},
        {"tests-from", 0, OPTION_PATH, G_OPTION_ARG_FILENAME, &options->tests_from,
         "Run only the tests named in FILE, one a line", "FILE"},
        {"allow-empty", 0, 0, G_OPTION_ARG_NONE, &options->allow_empty,
         "If that FILE is empty, run nothing and exit 0", NULL},
        {"rerun-failed", 0,
         OPTION_PATH_UNLESS_NUMBER | G_OPTION_FLAG_OPTIONAL_ARG | G_OPTION_FLAG_FILENAME,
         G_OPTION_ARG_CALLBACK, (void *)take_rerun,
         "Run only the tests that failed last time, or in that job", "[JOB|SUMMARY]"},
        {"shard", 0, 0, G_OPTION_ARG_STRING, &options->shard,
         "Run the Ith of N fixed slices, and write a manifest for 'merge'", "I/N"},
        {"timeout", 0, 0, G_OPTION_ARG_DOUBLE, &options->timeout,
         "End a test's processes after this long (default: 3600; 0: never)", "SECONDS"},
        {"deadline", 0, 0, G_OPTION_ARG_DOUBLE, &options->deadline,
         "End the job after this long, with what it has", "SECONDS"},
        {"retries", 0, 0, G_OPTION_ARG_INT, &options->retries,
         "Try a failed test again; only its final attempt counts", "N"},
        G_OPTION_ENTRY_NULL,
    };
    g_option_context_add_main_entries(context, words, NULL);
    g_option_context_add_group(context, suite_options_group(options->suite));
    g_option_context_add_group(
        context, options_group("tests", "Running the tests:", "Show the options for running tests",
                               tests, options));
    add_common(options, context);
}

void job_options_add_without_suite(JobOptions *options, GOptionContext *context) {
    *options = (JobOptions){0};
    add_common(options, context);
}

void job_options_clear(JobOptions *options) {
    g_clear_pointer(&options->suite, suite_options_free);
    g_strfreev(options->words);
    outputs_clear(&options->outputs);
    g_free(options->filter);
    g_free(options->filter_out);
    g_free(options->tests_from);
    g_free(options->rerun_failed);
    g_free(options->shard);
    g_free(options->label);
    g_free(options->directory);
    g_strfreev(options->env);
    g_free(options->abrupt_exits);
    g_strfreev(options->modules);
    g_strfreev(options->exclude_modules);
    g_strfreev(options->only_sources);
}

static bool take_regex(const char *option, const char *pattern, char **field, GError **error) {
    if (!pattern)
        return true;
    *field = g_strdup(pattern);
    return option_regex(option, pattern, error);
}

static bool take_shard(const char *text, Selection *selection, GError **error) {
    if (!text)
        return true;
    g_auto(GStrv) parts = g_strsplit(text, "/", 2);
    guint64 index;
    guint64 count;
    if (g_strv_length(parts) != 2 ||
        !g_ascii_string_to_unsigned(parts[1], 10, 1, SHARD_LIMIT, &count, NULL) ||
        !g_ascii_string_to_unsigned(parts[0], 10, 1, count, &index, NULL))
        return fail(error, ERROR_INVALID,
                    "--shard takes I/N, with I from 1 to N and N up to %d, not '%s'", SHARD_LIMIT,
                    text);
    selection->shard = (uint32_t)index;
    selection->shards = (uint32_t)count;
    return true;
}

static bool describe_selection(const JobOptions *options, Selection *selection, GError **error) {
    if (!take_regex("--filter", options->filter, &selection->filter, error) ||
        !take_regex("--filter-out", options->filter_out, &selection->filter_out, error) ||
        !take_shard(options->shard, selection, error))
        return false;
    if (!options->tests_from)
        return true;
    g_auto(GStrv) names = read_list_file_with_comments(options->tests_from, error);
    selection->by_name = true;
    for (char **name = names; name && *name; name++) {
        if (**name == '#')
            MESSAGE_APPEND(selection, possible_names, g_strdup(*name));
        else
            MESSAGE_APPEND(selection, names, g_strdup(*name));
    }
    return names && claim_input(options->tests_from, "the list of tests", error);
}

static bool describe_capture(const JobOptions *options, CaptureSpec *capture, GError **error) {
    for (char **glob = options->modules; glob && *glob; glob++)
        MESSAGE_APPEND(capture, modules, g_strdup(*glob));
    for (char **glob = options->exclude_modules; glob && *glob; glob++)
        MESSAGE_APPEND(capture, exclude_modules, g_strdup(*glob));
    for (char **folder = options->only_sources; folder && *folder; folder++) {
        MESSAGE_APPEND(capture, only_sources, g_canonicalize_filename(*folder, NULL));
        if (!g_file_test(*folder, G_FILE_TEST_EXISTS)) /* it may have, where the build was made */
            g_printerr("covfarm: warning: --only-source: there is no %s here\n", *folder);
    }
    capture->audit = options->audit;
    capture->raw_files = options->raw_files;
    if (!options->abrupt_exits)
        return true;
    g_autofree char *name = g_ascii_strup(options->abrupt_exits, -1);
    const ProtobufCEnumValue *value =
        protobuf_c_enum_descriptor_get_value_by_name(&abrupt_exits__descriptor, name);
    if (!value)
        return fail(error, ERROR_INVALID, "--abrupt-exits takes drop, exits or all, not '%s'",
                    options->abrupt_exits);
    capture->abrupt_exits = (AbruptExits)value->value;
    return true;
}

static bool describe_output(const JobOptions *options, OutputSpec *output, GError **error) {
    output->sparse = options->sparse;
    output->indexed_version = (uint32_t)options->indexed_version;
    outputs_request(&options->outputs, output);
    output->strict = options->strict;
    return !output->indexed_version || reduce_check_version(output->indexed_version, error);
}

static bool describe_environment(const JobOptions *options, char **inherited, JobSpec *spec,
                                 GError **error) {
    g_auto(GStrv) env = g_strdupv(inherited);
    for (char **setting = options->env; setting && *setting; setting++) {
        g_auto(GStrv) parts = g_strsplit(*setting, "=", 2);
        if (!parts[0] || !*parts[0])
            return fail(error, ERROR_INVALID, "--env takes NAME or NAME=VALUE");
        const char *value = parts[1] ? parts[1] : g_getenv(parts[0]);
        if (!value)
            return fail(error, ERROR_INVALID, "--env %s: there is no such variable here", parts[0]);
        env = g_environ_setenv(env, parts[0], value, TRUE);
    }
    for (char **setting = env; setting && *setting; setting++)
        if (strchr(*setting, '=') && !g_str_has_prefix(*setting, "COVFARM_ACCESS="))
            MESSAGE_APPEND(spec, env, g_strdup(*setting));
    return true;
}

static bool describe_limits(const JobOptions *options, JobSpec *spec, GError **error) {
    Millis timeout;
    Millis deadline;
    if (!option_seconds("--timeout", options->timeout, &timeout, error) ||
        !option_seconds("--deadline", options->deadline, &deadline, error) ||
        !option_within("--retries", options->retries, 0, MOST_RETRIES, error))
        return false;
    spec->timeout_ms = (uint64_t)(timeout ? timeout : SECONDS(LONGEST_OPTION_S));
    spec->deadline_ms = (uint64_t)deadline;
    spec->retries = (uint32_t)options->retries;
    return true;
}

static bool take_label(const char *label, JobSpec *spec, GError **error) {
    if (label)
        spec->label = g_strdup(label);
    return !label || label_check(label, error);
}

JobSpec *job_options_spec(JobOptions *options, char **inherited, GError **error) {
    if (!options->outputs.paths[OUTPUT_PROFILE])
        options->outputs.paths[OUTPUT_PROFILE] = g_strdup(DEFAULT_PROFILE);
    g_autoptr(JobSpec) spec = MESSAGE_NEW(job_spec);
    spec->selection = MESSAGE_NEW(selection);
    spec->capture = MESSAGE_NEW(capture_spec);
    spec->output = MESSAGE_NEW(output_spec);
    spec->directory = g_canonicalize_filename(options->directory ? options->directory : ".", NULL);
    spec->owner = g_strdup(g_get_user_name());
    spec->suite = options->suite ? suite_options_spec(options->suite, options->words, error)
                                 : MESSAGE_NEW(suite_spec);
    for (size_t i = 0; spec->suite && !options->only_sources && i < spec->suite->n_own_sources; i++)
        MESSAGE_APPEND(spec->capture, only_sources, g_strdup(spec->suite->own_sources[i]));
    bool described = spec->suite && describe_selection(options, spec->selection, error) &&
                     describe_capture(options, spec->capture, error) &&
                     describe_output(options, spec->output, error) &&
                     describe_environment(options, inherited, spec, error) &&
                     describe_limits(options, spec, error) &&
                     take_label(options->label, spec, error);
    return described ? g_steal_pointer(&spec) : NULL;
}

bool job_options_excuse_job(const JobOptions *options, const JobSpec *spec) {
    if (!options->allow_empty || !options->tests_from ||
        spec->selection->n_names + spec->selection->n_possible_names > 0)
        return false;
    g_printerr("covfarm: --tests-from names no test, so nothing is run and no file is written\n");
    return true;
}
