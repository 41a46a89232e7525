#include "client/write_outputs.h"

#include "cli/print/closing.h"
#include "client/claims.h"
#include "client/download.h"
#include "client/merge/shard_manifest.h"
#include "client/profile_records.h"
#include "coverage/index/index.h"
#include "shared/base/json.h"
#include "shared/os/files.h"

#include <glib/gstdio.h>
#include <stdlib.h>

#define EARLIER ".earlier"
#define PARTIAL ".partial"

typedef struct {
    Outputs *outputs;
    Download job;
    json_t *summary;
} OutputWriter;

/* /dev/stdout and /dev/fd/N can lead to a regular file, which is the caller's to look after. */
static bool is_ordinary_file(const char *path) {
    return !g_str_has_prefix(path, "/dev/std") && !g_str_has_prefix(path, "/dev/fd/") &&
           g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

static bool is_rerun(const OutputWriter *writer) {
    return json_is_true(json_object_get(writer->summary, "rerun"));
}

/* The two joined, with a number after it if that is taken. */
static char *unused_name(const char *path, const char *suffix) {
    char *name = g_strconcat(path, suffix, NULL);
    for (unsigned number = 2; g_file_test(name, G_FILE_TEST_EXISTS); number++) {
        g_free(name);
        name = g_strdup_printf("%s%s%u", path, suffix, number);
    }
    return name;
}

static bool set_earlier_file_aside(const char *path, GError **error) {
    g_autofree char *target = realpath(path, NULL);
    g_autofree char *aside = unused_name(path, EARLIER);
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

static bool save(const OutputWriter *writer, const char *name, const char *path, GError **error) {
    g_autoptr(GBytes) content = download_file(&writer->job, name, error);
    g_autoptr(AtomicFile) file = content ? atomic_file_open(path, error) : NULL;
    if (!file)
        return false;
    FILE *stream = atomic_file_stream(file);
    fwrite(g_bytes_get_data(content, NULL), 1, g_bytes_get_size(content), stream);
    bool is_index = g_str_equal(name, ARTIFACT_PER_TEST);
    bool spare_earlier = (is_index || g_str_has_suffix(name, ".profdata")) &&
                         is_ordinary_file(path) &&
                         (writer->job.status->exit_code > EXIT_TESTS_FAILED || is_rerun(writer) ||
                          (is_index && narrows_index(content, path))) &&
                         fflush(stream) == 0 && !ferror(stream);
    return (!spare_earlier || set_earlier_file_aside(path, error)) &&
           atomic_file_commit(file, false, error);
}

static bool save_profile(const OutputWriter *writer, GError **error) {
    Outputs *outputs = writer->outputs;
    if (!download_has(&writer->job, ARTIFACT_PROFILE))
        g_clear_pointer(&outputs->profile, g_free);
    if (!outputs->profile)
        return true;
    if (outputs->interrupted && writer->job.status->exit_code > EXIT_TESTS_FAILED &&
        is_ordinary_file(outputs->profile)) {
        g_autofree char *wanted = outputs->profile;
        outputs->profile = unused_name(wanted, PARTIAL);
    }
    return save(writer, ARTIFACT_PROFILE, outputs->profile, error);
}

static bool save_modules(const OutputWriter *writer, GError **error) {
    const char *folder = writer->outputs->per_module;
    bool any = false;
    for (size_t i = 0; folder && i < writer->job.status->n_artifacts; i++) {
        const char *name = writer->job.status->artifacts[i];
        if (!g_str_has_prefix(name, ARTIFACT_MODULES))
            continue;
        g_autofree char *base = g_path_get_basename(name);
        g_autofree char *path = g_build_filename(folder, base, NULL);
        if (!claim_output(path, error) || !save(writer, name, path, error))
            return false;
        any = true;
    }
    return any || !folder || !download_has(&writer->job, ARTIFACT_PROFILE) ||
           fail(error, EXIT_USAGE, "the job was submitted without --per-module");
}

static bool save_index(const OutputWriter *writer, GError **error) {
    const char *path = writer->outputs->per_test;
    if (path && download_has(&writer->job, ARTIFACT_PER_TEST))
        return save(writer, ARTIFACT_PER_TEST, path, error);
    return !path || writer->job.status->exit_code > EXIT_TESTS_FAILED ||
           fail(error, EXIT_USAGE, "the job was submitted without --per-test");
}

/* The coordinator's summary, with what only this side knows. */
static bool save_summary(const OutputWriter *writer, GError **error) {
    json_t *summary = writer->summary;
    const Outputs *outputs = writer->outputs;
    g_autofree char *profile =
        outputs->profile ? g_canonicalize_filename(outputs->profile, NULL) : NULL;
    json_object_set_new(summary, "profile", profile ? json_text(profile) : json_null());
    ContentHash hash;
    if (profile && hash_of_file(profile, &hash)) {
        json_object_set_new(summary, "profile_hash", json_string(content_hash_text(&hash).text));
        profile_records_add_job(profile, &hash, summary);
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

static bool save_manifest(const OutputWriter *writer, GError **error) {
    const char *profile = writer->outputs->profile;
    return !profile || !is_ordinary_file(profile) ||
           shard_manifest_update(profile, writer->summary, error);
}

ExitCode outputs_write(Outputs *outputs, Client *client, const JobStatus *status) {
    OutputWriter writer = {outputs, {client, status, outputs->local_state}, NULL};
    if (!download_has(&writer.job, ARTIFACT_SUMMARY)) {
        g_printerr("covfarm: the job has no results: %s\n", status->verdict);
        return EXIT_INCOMPLETE;
    }
    g_autoptr(GError) error = NULL;
    json_auto_t *summary = download_summary(&writer.job, &error);
    writer.summary = summary;
    if (!summary || !save_profile(&writer, &error) ||
        (outputs->junit && !save(&writer, ARTIFACT_JUNIT, outputs->junit, &error)) ||
        !save_index(&writer, &error) || !save_summary(&writer, &error) ||
        !save_manifest(&writer, &error) || !save_modules(&writer, &error))
        return report_error(error, EXIT_INCOMPLETE);
    closing_print(summary, outputs->profile);
    return (ExitCode)status->exit_code;
}

bool is_written_for_output(const char *output, const char *path) {
    if (!g_str_has_prefix(path, output))
        return false;
    g_autofree char *manifest = shard_manifest_path(output);
    return g_str_equal(path, manifest) ||
           g_regex_match_simple("\\A((\\" EARLIER "|\\" PARTIAL ")[0-9]*)?\\z",
                                path + strlen(output), G_REGEX_RAW, 0);
}
