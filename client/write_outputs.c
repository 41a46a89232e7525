#include "client/write_outputs.h"

#include "client/claims.h"
#include "client/download.h"
#include "client/merge/shard_manifest.h"
#include "client/profile_records.h"
#include "coverage/bundle/reuse_index.h"
#include "coverage/index/index.h"
#include "shared/base/json.h"
#include "shared/job/outcome.h"
#include "shared/job/problem.h"
#include "shared/job/summary_keys.h"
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

static bool is_complete(const OutputWriter *writer) {
    return job_outcome_is_complete(writer->job.status->exit_code);
}

static bool is_rerun(const OutputWriter *writer) {
    return json_is_true(json_object_get(writer->summary, SUMMARY_RERUN));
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

/* Likewise, since `affected` also reads a bundle, and so does --reuse. */
static bool narrows_bundle(const OutputWriter *writer, const char *path) {
    if (json_object_size(json_object_get(writer->summary, SUMMARY_NARROWED_BY)) == 0)
        return false;
    g_autoptr(Bundle) earlier = bundle_open(path, NULL);
    json_auto_t *summary = earlier ? bundle_summary(earlier, 0, NULL) : NULL;
    ContentHash reusable;
    return summary && (bundle_has_index(earlier) || bundle_reuse_index(earlier, 0, &reusable)) &&
           json_integer_at(json_object_get(writer->summary, SUMMARY_TESTS), SUMMARY_TESTS_TOTAL) <
               json_integer_at(json_object_get(summary, SUMMARY_TESTS), SUMMARY_TESTS_TOTAL);
}

/* `is_narrower` says that the file has fewer tests than the one which it would replace. */
static bool commit(const OutputWriter *writer, OutputKind kind, AtomicFile *file, const char *path,
                   bool is_narrower, GError **error) {
    FILE *stream = atomic_file_stream(file);
    bool spare_earlier = output_types[kind].holds_counts && is_ordinary_file(path) &&
                         (!is_complete(writer) || is_rerun(writer) || is_narrower) &&
                         fflush(stream) == 0 && !ferror(stream);
    return (!spare_earlier || set_earlier_file_aside(path, error)) &&
           atomic_file_commit(file, false, error);
}

static bool save(const OutputWriter *writer, OutputKind kind, const char *name, const char *path,
                 GError **error) {
    g_autoptr(GBytes) content = download_file(&writer->job, name, error);
    g_autoptr(AtomicFile) file = content ? atomic_file_open(path, error) : NULL;
    if (!file)
        return false;
    fwrite(g_bytes_get_data(content, NULL), 1, g_bytes_get_size(content), atomic_file_stream(file));
    return commit(writer, kind, file, path,
                  kind == OUTPUT_PER_TEST && is_ordinary_file(path) && narrows_index(content, path),
                  error);
}

static bool save_bundle(const OutputWriter *writer, const char *path, GError **error) {
    g_autoptr(Bundle) bundle = download_bundle(&writer->job, error);
    g_autoptr(AtomicFile) file = bundle ? atomic_file_open(path, error) : NULL;
    if (!file)
        return false;
    g_autoptr(GPtrArray) blocks = bundle_blocks(bundle);
    blocks_write(blocks, atomic_file_stream(file));
    return commit(writer, OUTPUT_BUNDLE, file, path,
                  is_ordinary_file(path) && narrows_bundle(writer, path), error);
}

static bool save_kept_tests(const OutputWriter *writer, const char *path, GError **error) {
    if (!download_has(&writer->job, OUTPUT_KEPT_TESTS))
        return fail(error, ERROR_INVALID,
                    "the job was submitted without --keep-failed, or its coordinator is of a "
                    "release that keeps no files");
    g_autoptr(GBytes) file =
        download_file(&writer->job, output_types[OUTPUT_KEPT_TESTS].artifact, error);
    return file && kept_folders_write(bytes_of(file), path, &writer->outputs->kept, error);
}

static bool fail_without_bundle(const json_t *summary, GError **error) {
    const json_t *problems = json_object_get(summary, SUMMARY_PROBLEMS);
    const char *cause = json_object_get(summary, SUMMARY_NARROWED_BY)
                            ? "no program of the job has a coverage mapping, or the job is older "
                              "than the coordinator's release"
                            : "a coordinator of an earlier release made none";
    for (size_t i = json_array_size(problems); i-- > 0;)
        if (g_str_equal(json_text_at(json_array_get(problems, i), SUMMARY_PROBLEM_KIND),
                        problem_kind_name(PROBLEM_NO_MAPPING)))
            cause = json_text_at(json_array_get(problems, i), SUMMARY_PROBLEM_MESSAGE);
    return fail(error, ERROR_FAILED, "--bundle: %s\n  The job's other outputs are written", cause);
}

/* Sets the profile's path to where it will be written, or to NULL if the job has none. */
static void place_profile(const OutputWriter *writer) {
    char **path = &writer->outputs->paths[OUTPUT_PROFILE];
    if (!download_has(&writer->job, OUTPUT_PROFILE))
        g_clear_pointer(path, g_free);
    if (*path && writer->outputs->interrupted && !is_complete(writer) && is_ordinary_file(*path)) {
        g_autofree char *wanted = *path;
        *path = unused_name(wanted, PARTIAL);
    }
}

static bool save_artifacts(const OutputWriter *writer, OutputKind kind, GError **error) {
    const char *path = writer->outputs->paths[kind];
    const OutputType *type = &output_types[kind];
    if (!path)
        return true;
    if (kind == OUTPUT_KEPT_TESTS)
        return save_kept_tests(writer, path, error);
    if (kind == OUTPUT_BUNDLE)
        return download_has(&writer->job, kind)
                   ? save_bundle(writer, path, error)
                   : !is_complete(writer) || fail_without_bundle(writer->summary, error);
    if (!download_has(&writer->job, kind))
        return (type->holds_counts && !is_complete(writer)) ||
               fail(error, ERROR_INVALID, "the job was submitted without --%s", type->option);
    if (!type->is_folder)
        return save(writer, kind, type->artifact, path, error);
    for (size_t i = 0; i < writer->job.status->n_artifacts; i++) {
        const char *name = writer->job.status->artifacts[i];
        g_autofree char *base = g_path_get_basename(name);
        g_autofree char *file = g_build_filename(path, base, NULL);
        if (output_has_artifact(kind, name) &&
            (!claim_output(file, error) || !save(writer, kind, name, file, error)))
            return false;
    }
    return true;
}

/* The coordinator's summary, with what only this side knows. */
static bool save_summary(const OutputWriter *writer, GError **error) {
    json_t *summary = writer->summary;
    const Outputs *outputs = writer->outputs;
    g_autofree char *profile = outputs->paths[OUTPUT_PROFILE]
                                   ? g_canonicalize_filename(outputs->paths[OUTPUT_PROFILE], NULL)
                                   : NULL;
    json_object_set_new(summary, SUMMARY_PROFILE, profile ? json_text(profile) : json_null());
    ContentHash hash;
    if (profile && hash_of_file(profile, &hash)) {
        json_object_set_new(summary, SUMMARY_PROFILE_HASH,
                            json_string(content_hash_text(&hash).text));
        profile_records_add(profile, &hash, summary);
    }
    if (!outputs->paths[OUTPUT_SUMMARY])
        return true;
    g_autoptr(AtomicFile) file = atomic_file_open(outputs->paths[OUTPUT_SUMMARY], error);
    if (!file)
        return false;
    json_dumpf(summary, atomic_file_stream(file), JSON_INDENT(2) | JSON_REAL_PRECISION(10));
    fputc('\n', atomic_file_stream(file));
    return atomic_file_commit(file, false, error);
}

static bool save_manifest(const OutputWriter *writer, GError **error) {
    const char *profile = writer->outputs->paths[OUTPUT_PROFILE];
    return !profile || !is_ordinary_file(profile) ||
           shard_manifest_update(profile, writer->summary, error);
}

json_t *outputs_write(Outputs *outputs, Client *client, const JobStatus *status, GError **error) {
    OutputWriter writer = {outputs, {client, status, outputs->local_state}, NULL};
    if (!download_has(&writer.job, OUTPUT_SUMMARY)) {
        fail(error, ERROR_FAILED, "the job has no results: %s", status->verdict);
        return NULL;
    }
    json_auto_t *summary = writer.summary = download_summary(&writer.job, error);
    if (!summary)
        return NULL;
    place_profile(&writer);
    for (OutputKind kind = 0; kind < OUTPUT_KINDS; kind++) {
        bool saved = kind == OUTPUT_SUMMARY
                         ? save_summary(&writer, error) && save_manifest(&writer, error)
                         : save_artifacts(&writer, kind, error);
        if (!saved)
            return NULL;
    }
    return json_incref(summary);
}

bool is_written_for_output(const char *output, const char *path) {
    if (!g_str_has_prefix(path, output))
        return false;
    g_autofree char *manifest = shard_manifest_path(output);
    return g_str_equal(path, manifest) ||
           g_regex_match_simple("\\A((\\" EARLIER "|\\" PARTIAL ")[0-9]*)?\\z",
                                path + strlen(output), G_REGEX_RAW, 0);
}
