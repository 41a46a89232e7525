#include "cli/options/reuse_options.h"

#include "cli/options/options.h"
#include "client/claims.h"
#include "client/job_names.h"
#include "coverage/bundle/reuse_index.h"

GOptionGroup *reuse_options_group(ReuseOptions *options) {
    const GOptionEntry entries[] = {
        {"reusable", 0, 0, G_OPTION_ARG_NONE, &options->reusable,
         "Keep each test's counts and inputs in the bundle, for --reuse", NULL},
        {"reuse", 0, OPTION_PATH_IF_SLASH, G_OPTION_ARG_FILENAME_ARRAY, &options->earlier,
         "Run only the tests that may go differently, and take the rest from there", "BUNDLE|JOB"},
        {"reuse-check", 0, 0, G_OPTION_ARG_DOUBLE, &options->check_percent,
         "Also run this share of the reusable tests, and exit 3 if one differs", "PERCENT"},
        {"always-run", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options->always_run,
         "Never reuse the tests whose names match", "REGEX"},
        {"reuse-ignore-env", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options->ignored_env,
         "A change in these variables is no reason to run a test", "GLOB"},
        {"explain", 0, 0, G_OPTION_ARG_NONE, &options->explain,
         "Run nothing: print the tests that --reuse would run, and why", NULL},
        G_OPTION_ENTRY_NULL,
    };
    return options_group("reuse", "Reusing an earlier job:", "Show the options for reuse", entries,
                         options);
}

void reuse_options_clear(ReuseOptions *options) {
    g_strfreev(options->earlier);
    g_strfreev(options->always_run);
    g_strfreev(options->ignored_env);
}

static bool fail_not_reusable(const char *name, GError **error) {
    return fail(error, ERROR_INVALID,
                "--reuse: %s has kept no tests. Run that job with --reusable, and build with "
                "-fcoverage-mapping",
                name);
}

/* The new job's bundle may take its place, and no other output. */
static char *add_bundle(const char *path, const Outputs *outputs, ReuseSpec *reuse,
                        GError **error) {
    if (!is_same_file(path, outputs->paths[OUTPUT_BUNDLE]) &&
        !claim_input(path, "the bundle to reuse", error))
        return NULL;
    g_autoptr(Bundle) bundle = bundle_open(path, error);
    if (!bundle) {
        g_prefix_error(error, "--reuse: ");
        return NULL;
    }
    size_t indexes = reuse->n_indexes;
    ContentHash index;
    for (guint job = 0; job < bundle->jobs->len; job++)
        if (bundle_reuse_index(bundle, job, &index))
            MESSAGE_APPEND(reuse, indexes, message_bytes(&index, sizeof index));
    MESSAGE_APPEND(reuse, bundles, g_canonicalize_filename(path, NULL));
    return reuse->n_indexes > indexes || fail_not_reusable(path, error) ? g_strdup(path) : NULL;
}

static char *add_job(const char *name, Client *client, ReuseSpec *reuse, GError **error) {
    uint64_t job;
    g_autoptr(JobStatus) status = job_name_resolve(client, name, JOB_TO_REUSE, &job, error)
                                      ? client_finished_job(client, job, error)
                                      : NULL;
    if (!status)
        return NULL;
    g_autofree char *title = g_strdup_printf("job %" G_GUINT64_FORMAT, job);
    if (status->reuse_index.len == 0) {
        fail_not_reusable(title, error);
        return NULL;
    }
    reuse->from_farm = true;
    MESSAGE_APPEND(reuse, indexes,
                   message_bytes(status->reuse_index.data, status->reuse_index.len));
    return g_steal_pointer(&title);
}

static bool describe_reuse(const ReuseOptions *options, const Outputs *outputs, Client *client,
                           ReuseSpec *reuse, GError **error) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (char **earlier = options->earlier; *earlier; earlier++) {
        g_autofree char *name = client && names_a_job(*earlier)
                                    ? add_job(*earlier, client, reuse, error)
                                    : add_bundle(*earlier, outputs, reuse, error);
        if (!name)
            return false;
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", name);
    }
    reuse->name = g_strdup(names->str);
    for (char **pattern = options->always_run; pattern && *pattern; pattern++)
        MESSAGE_APPEND(reuse, always_run, g_strdup(*pattern));
    reuse->check_percent = options->check_percent;
    reuse->check_seed = g_random_int();
    reuse->explains = options->explain;
    return true;
}

static bool check_options(const ReuseOptions *options, const JobSpec *spec, bool has_bundle,
                          GError **error) {
    for (char **pattern = options->always_run; pattern && *pattern; pattern++)
        if (!option_regex("--always-run", *pattern, error))
            return false;
    if (!(options->check_percent >= 0 && options->check_percent <= 100))
        return fail(error, ERROR_INVALID, "--reuse-check takes a percentage from 0 to 100");
    if (!options->earlier && options->explain)
        return fail(error, ERROR_INVALID, "--explain needs --reuse");
    if (options->reusable && !has_bundle)
        return fail(error, ERROR_INVALID, "--reusable needs --bundle FILE, to keep the tests in");
    const CaptureSpec *capture = spec->capture;
    bool sees_all =
        !capture->raw_files && !capture->audit && capture->abrupt_exits != ABRUPT_EXITS__DROP;
    return sees_all || !(options->reusable || options->earlier) ||
           fail(error, ERROR_INVALID,
                "--reusable and --reuse go with none of --audit, --raw-files and --abrupt-exits "
                "drop. To check reuse, give --reuse-check");
}

bool reuse_options_apply(const ReuseOptions *options, const Outputs *outputs, Client *client,
                         JobSpec *spec, GError **error) {
    bool has_bundle = client || spec->output->bundle;
    if (!check_options(options, spec, has_bundle, error))
        return false;
    spec->capture->traces_inputs =
        (options->reusable || options->earlier) && has_bundle && !options->explain;
    for (char **glob = options->ignored_env; glob && *glob; glob++)
        MESSAGE_APPEND(spec->capture, ignored_env, g_strdup(*glob));
    if (options->explain) /* it must not join the label's history */
        message_set_text(&spec->label, "");
    if (!options->earlier)
        return true;
    spec->reuse = MESSAGE_NEW(reuse_spec);
    return describe_reuse(options, outputs, client, spec->reuse, error);
}
