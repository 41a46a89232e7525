#include "cli/outputs.h"

#include "cli/closing.h"
#include "cli/ledger.h"
#include "cli/options.h"
#include "coordinator/artifacts.h"
#include "shared/answers/index.h"
#include "shared/compress.h"
#include "shared/files.h"
#include "shared/json.h"
#include "shared/merge/shard_manifest.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <stdlib.h>

typedef struct {
    Outputs *outputs;
    Client *client;
    const JobStatus *status;
    json_t *summary;
} Source;

void outputs_clear(Outputs *outputs) {
    g_free(outputs->profile);
    g_free(outputs->summary);
    g_free(outputs->junit);
    g_free(outputs->per_module);
    g_free(outputs->per_test);
}

GOptionGroup *outputs_group(Outputs *outputs) {
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &outputs->profile,
         "The profile to write (default: " DEFAULT_PROFILE ")", "FILE"},
        {"summary", 0, 0, G_OPTION_ARG_FILENAME, &outputs->summary,
         "Write the counts, modules and problems as JSON", "FILE"},
        {"junit", 0, 0, G_OPTION_ARG_FILENAME, &outputs->junit, "Write the verdicts as JUnit XML",
         "FILE"},
        {"per-module", 0, 0, G_OPTION_ARG_FILENAME, &outputs->per_module,
         "Also write a profile for each executable and library", "DIR"},
        {"per-test", 0, 0, G_OPTION_ARG_FILENAME, &outputs->per_test,
         "Write an index of what each test reached, for tests-for and affected", "FILE"},
        G_OPTION_ENTRY_NULL,
    };
    return options_group("outputs", "The outputs:", "Show the options for outputs", entries, NULL);
}

bool outputs_check(const Outputs *outputs, GError **error) {
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const char *files[] = {outputs->profile, outputs->summary, outputs->junit, outputs->per_test};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        if (!files[i])
            continue;
        if (!*files[i])
            return fail(error, EXIT_USAGE, "an output's name is empty");
        if (!check_writable(files[i], error))
            return false;
        if (!g_str_has_prefix(files[i], "/dev/") &&
            !g_hash_table_add(seen, g_canonicalize_filename(files[i], NULL)))
            return fail(error, EXIT_USAGE, "%s is named for two outputs", files[i]);
    }
    if (!outputs->per_module)
        return true;
    if (g_mkdir_with_parents(outputs->per_module, 0777) != 0)
        return fail_errno(error, "cannot make %s", outputs->per_module);
    g_autofree char *probe = g_build_filename(outputs->per_module, DEFAULT_PROFILE, NULL);
    return check_writable(probe, error);
}

/* ---- Getting an artifact ---- */

static bool has_artifact(const Source *source, const char *name) {
    for (size_t i = 0; i < source->status->n_artifacts; i++)
        if (g_str_equal(source->status->artifacts[i], name))
            return true;
    return false;
}

static GBytes *download(const Source *source, const char *name, GError **error) {
    g_autoptr(GByteArray) whole = g_byte_array_new();
    for (;;) {
        Fetch *fetch = MESSAGE_NEW(fetch);
        fetch->job = source->status->id;
        fetch->artifact = g_strdup(name);
        fetch->offset = whole->len;
        g_autoptr(Reply) reply =
            client_call(source->client, request_new(fetch), REPLY__BODY_FILE_PIECE, error);
        g_autoptr(GBytes) piece =
            reply ? decompress_bytes(BYTES_OF_FIELD(reply->file_piece->data), PIECE_SIZE, error)
                  : NULL;
        if (!piece)
            return NULL;
        g_byte_array_append(whole, bytes_of(piece).data, (guint)bytes_of(piece).size);
        if (whole->len >= reply->file_piece->size)
            return g_byte_array_free_to_bytes(g_steal_pointer(&whole));
        if (g_bytes_get_size(piece) == 0 || reply->file_piece->size > G_MAXINT32) {
            fail(error, EXIT_INCOMPLETE, "%s is cut short, or over the limit of 2 GiB", name);
            return NULL;
        }
    }
}

static GBytes *read_artifact(const Source *source, const char *name, GError **error) {
    if (!source->outputs->local_state)
        return download(source, name, error);
    g_autofree char *folder = artifact_folder(source->outputs->local_state, source->status->id);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return map_file(path, error);
}

/* ---- Writing ---- */

static bool is_ordinary_file(const char *path) {
    return !g_str_has_prefix(path, "/dev/") && g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

static bool is_rerun(const Source *source) {
    return json_is_true(json_object_get(source->summary, "rerun"));
}

/* PATH.SUFFIX, or with a number after it if that is taken. */
static char *unused_name(const char *path, const char *suffix) {
    char *name = g_strconcat(path, ".", suffix, NULL);
    for (unsigned number = 2; g_file_test(name, G_FILE_TEST_EXISTS); number++) {
        g_free(name);
        name = g_strdup_printf("%s.%s%u", path, suffix, number);
    }
    return name;
}

static bool set_earlier_file_aside(const char *path, GError **error) {
    g_autofree char *target = realpath(path, NULL);
    g_autofree char *aside = unused_name(path, "earlier");
    if (!target || g_rename(target, aside) != 0)
        return fail_errno(error, "cannot move the earlier %s out of the way", path);
    g_printerr("covfarm: this is not the whole suite's result, so the earlier one is kept as %s\n",
               aside);
    return true;
}

/* As when the tests that `affected` chose are run with the options of the whole suite's job. */
static bool narrows_index(GBytes *content, const char *path) {
    g_autoptr(TestIndex) later = index_new(content, path, NULL);
    g_autoptr(TestIndex) earlier = index_open(path, NULL);
    return later && earlier && index_scope(later).narrowed &&
           index_test_count(later) < index_test_count(earlier);
}

static bool save(const Source *source, const char *name, const char *path, GError **error) {
    g_autoptr(GBytes) content = read_artifact(source, name, error);
    g_autoptr(AtomicFile) file = content ? atomic_file_open(path, error) : NULL;
    if (!file)
        return false;
    FILE *stream = atomic_file_stream(file);
    fwrite(g_bytes_get_data(content, NULL), 1, g_bytes_get_size(content), stream);
    bool is_index = g_str_equal(name, ARTIFACT_PER_TEST);
    bool spare_earlier = (is_index || g_str_has_suffix(name, ".profdata")) &&
                         is_ordinary_file(path) &&
                         (source->status->exit_code > EXIT_TESTS_FAILED || is_rerun(source) ||
                          (is_index && narrows_index(content, path))) &&
                         fflush(stream) == 0 && !ferror(stream);
    return (!spare_earlier || set_earlier_file_aside(path, error)) &&
           atomic_file_commit(file, false, error);
}

static bool save_profile(const Source *source, GError **error) {
    Outputs *outputs = source->outputs;
    if (!has_artifact(source, ARTIFACT_PROFILE))
        g_clear_pointer(&outputs->profile, g_free);
    if (!outputs->profile)
        return true;
    if (outputs->interrupted && source->status->exit_code > EXIT_TESTS_FAILED &&
        is_ordinary_file(outputs->profile)) {
        g_autofree char *wanted = outputs->profile;
        outputs->profile = unused_name(wanted, "partial");
    }
    return save(source, ARTIFACT_PROFILE, outputs->profile, error);
}

static bool save_modules(const Source *source, GError **error) {
    const char *folder = source->outputs->per_module;
    bool any = false;
    for (size_t i = 0; folder && i < source->status->n_artifacts; i++) {
        const char *name = source->status->artifacts[i];
        if (!g_str_has_prefix(name, ARTIFACT_MODULES))
            continue;
        g_autofree char *base = g_path_get_basename(name);
        g_autofree char *path = g_build_filename(folder, base, NULL);
        if (!save(source, name, path, error))
            return false;
        any = true;
    }
    return any || !folder || !has_artifact(source, ARTIFACT_PROFILE) ||
           fail(error, EXIT_USAGE, "the job was submitted without --per-module");
}

static bool save_index(const Source *source, GError **error) {
    const char *path = source->outputs->per_test;
    if (path && has_artifact(source, ARTIFACT_PER_TEST))
        return save(source, ARTIFACT_PER_TEST, path, error);
    return !path || source->status->exit_code > EXIT_TESTS_FAILED ||
           fail(error, EXIT_USAGE, "the job was submitted without --per-test");
}

static json_t *load_summary(const Source *source, GError **error) {
    g_autoptr(GBytes) text = read_artifact(source, ARTIFACT_SUMMARY, error);
    if (!text)
        return NULL;
    json_error_t cause;
    json_t *summary = json_loadb(g_bytes_get_data(text, NULL), g_bytes_get_size(text), 0, &cause);
    if (!summary)
        fail(error, EXIT_INCOMPLETE, "the job's summary is damaged: %s", cause.text);
    return summary;
}

json_t *outputs_fetch_summary(Client *client, const JobStatus *status, GError **error) {
    return load_summary(&(Source){&(Outputs){0}, client, status, NULL}, error);
}

bool outputs_fetch_profile(Client *client, const JobStatus *status, const char *path,
                           GError **error) {
    Source source = {.outputs = &(Outputs){0}, .client = client, .status = status};
    if (!has_artifact(&source, ARTIFACT_PROFILE))
        return fail(error, EXIT_INCOMPLETE, "job %" G_GUINT64_FORMAT " has no profile", status->id);
    return save(&source, ARTIFACT_PROFILE, path, error);
}

/* The coordinator's summary, with what only this side knows. */
static bool save_summary(const Source *source, GError **error) {
    json_t *summary = source->summary;
    const Outputs *outputs = source->outputs;
    g_autofree char *profile =
        outputs->profile ? g_canonicalize_filename(outputs->profile, NULL) : NULL;
    json_object_set_new(summary, "profile", profile ? json_text(profile) : json_null());
    ContentHash hash;
    if (profile && hash_of_file(profile, &hash)) {
        json_object_set_new(summary, "profile_hash", json_string(content_hash_text(&hash).text));
        ledger_add(&hash, summary);
    }
    if (!outputs->summary)
        return true;
    g_autoptr(AtomicFile) file = atomic_file_open(outputs->summary, error);
    if (!file)
        return false;
    json_dumpf(summary, atomic_file_stream(file), JSON_INDENT(2) | JSON_REAL_PRECISION(10));
    fputc('\n', atomic_file_stream(file));
    return atomic_file_commit(file, false, error);
}

static bool save_manifest(const Source *source, json_t *summary, GError **error) {
    const char *profile = source->outputs->profile;
    return !profile || !is_ordinary_file(profile) || shard_manifest_update(profile, summary, error);
}

ExitCode outputs_deliver(Outputs *outputs, Client *client, const JobStatus *status) {
    Source source = {outputs, client, status, NULL};
    if (!has_artifact(&source, ARTIFACT_SUMMARY)) {
        g_printerr("covfarm: the job has no results: %s\n", status->verdict);
        return EXIT_INCOMPLETE;
    }
    g_autoptr(GError) error = NULL;
    json_auto_t *summary = load_summary(&source, &error);
    source.summary = summary;
    if (!summary || !save_profile(&source, &error) ||
        (outputs->junit && !save(&source, ARTIFACT_JUNIT, outputs->junit, &error)) ||
        !save_modules(&source, &error) || !save_index(&source, &error) ||
        !save_summary(&source, &error) || !save_manifest(&source, summary, &error))
        return report_error(error, EXIT_INCOMPLETE);
    closing_print(summary, outputs->profile);
    return (ExitCode)status->exit_code;
}
