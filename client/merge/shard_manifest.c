#include "client/merge/shard_manifest.h"

#include "shared/base/error.h"
#include "shared/base/hash.h"
#include "shared/job/summary_keys.h"
#include "shared/os/files.h"

#include <unistd.h>

enum {
    MOST_FLAKY_NAMES = 1000,
    FLAKY_NAMES_SIZE_LIMIT = 1 << 20,
    MANIFEST_VERSION = 1,
    MANIFEST_SIZE_LIMIT = 16 << 20,
};

char *shard_manifest_path(const char *profile) {
    return g_strconcat(profile, ".shard.json", NULL);
}

static HashText hash_of(Bytes profile) {
    ContentHash hash = content_hash(profile);
    return content_hash_text(&hash);
}

bool shard_manifest_is_of(const ShardManifest *manifest, Bytes profile) {
    return g_str_equal(manifest->profile, hash_of(profile).text);
}

/* A module's own hash covers its functions, but unlike a build id not all of its code. */
static json_t *builds_of(json_t *modules) {
    json_t *builds = json_array();
    for (size_t i = 0; i < json_array_size(modules); i++) {
        json_t *module = json_array_get(modules, i);
        json_t *build = json_object_get(module, SUMMARY_MODULE_BUILD_ID);
        if (json_string_length(build) == 0)
            build = json_object_get(module, SUMMARY_MODULE_ID);
        json_array_append_new(builds, json_pack("{s:O, s:O}", "path",
                                                json_object_get(module, SUMMARY_MODULE_PATH),
                                                "build", build));
    }
    return builds;
}

/* The first names, as far as they leave the manifest well under its limit. */
static void add_flaky_tests(json_t *manifest, const json_t *summary) {
    const json_t *all = json_object_get(summary, SUMMARY_FLAKY_TESTS);
    json_t *names = json_array();
    for (size_t i = 0, size = 0; i < MIN(json_array_size(all), MOST_FLAKY_NAMES); i++) {
        size += json_string_length(json_array_get(all, i));
        if (size <= FLAKY_NAMES_SIZE_LIMIT)
            json_array_append(names, json_array_get(all, i));
    }
    json_object_set_new(manifest, SUMMARY_FLAKY_TESTS, names);
    json_object_set_new(manifest, MANIFEST_FLAKY_COUNT,
                        json_integer((json_int_t)json_array_size(all)));
}

bool shard_manifest_update(const char *profile, json_t *summary, GError **error) {
    g_autofree char *path = shard_manifest_path(profile);
    json_t *shard = json_object_get(summary, SUMMARY_SHARD);
    if (!shard)
        return !g_file_test(path, G_FILE_TEST_EXISTS) || unlink(path) == 0 ||
               fail_errno(error, "cannot remove %s", path);
    g_autoptr(GBytes) content = map_file(profile, error);
    if (!content)
        return false;
    json_auto_t *manifest =
        json_pack("{s:i, s:O, s:b, s:s, s:o}", "version", MANIFEST_VERSION, "shard", shard,
                  "complete", json_is_true(json_object_get(summary, SUMMARY_COMPLETE)), "profile",
                  hash_of(bytes_of(content)).text, "modules",
                  builds_of(json_object_get(summary, SUMMARY_MODULES)));
    json_object_set(manifest, SUMMARY_ONLY_SOURCES, json_object_get(summary, SUMMARY_ONLY_SOURCES));
    add_flaky_tests(manifest, summary);
    g_autoptr(AtomicFile) file = atomic_file_open(path, error);
    if (!file)
        return false;
    json_dumpf(manifest, atomic_file_stream(file), JSON_INDENT(1));
    fputc('\n', atomic_file_stream(file));
    return atomic_file_commit(file, false, error);
}

static bool read_fields(ShardManifest *manifest, json_error_t *cause) {
    int complete = 0;
    if (json_unpack_ex(manifest->json, cause, 0, "{s:{s:i, s:i, s:s, s:s}, s:b, s:s, s:[], s:o}",
                       "shard", "index", &manifest->index, "count", &manifest->count, "suite",
                       &manifest->suite, "directory", &manifest->directory, "complete", &complete,
                       "profile", &manifest->profile, "modules", "modules",
                       &manifest->modules) != 0)
        return false;
    manifest->complete = complete;
    for (size_t i = 0; i < json_array_size(manifest->modules); i++)
        if (json_unpack_ex(json_array_get(manifest->modules, i), cause, JSON_VALIDATE_ONLY,
                           "{s:s, s:s}", "path", "build") != 0)
            return false;
    return true;
}

static bool read_manifest(ShardManifest *manifest, Bytes text, GError **error) {
    if (text.size > MANIFEST_SIZE_LIMIT)
        return fail(error, ERROR_FAILED, "it is over the limit of 16 MiB");
    json_error_t cause;
    manifest->json = json_loadb(text.size ? (const char *)text.data : "", text.size, 0, &cause);
    int version = 0;
    if (json_unpack(manifest->json, "{s:i}", "version", &version) == 0 &&
        version != MANIFEST_VERSION)
        return fail(error, ERROR_FAILED, "it has version %d, and this covfarm reads version %d",
                    version, MANIFEST_VERSION);
    if (!manifest->json || !read_fields(manifest, &cause))
        return fail(error, ERROR_FAILED, "it is damaged (%s)", cause.text);
    if (manifest->index < 1 || manifest->index > manifest->count || manifest->count > SHARD_LIMIT)
        return fail(error, ERROR_FAILED, "it is damaged (there is no shard %d/%d)", manifest->index,
                    manifest->count);
    return true;
}

ShardManifest *shard_manifest_parse(Bytes text, GError **error) {
    g_autoptr(ShardManifest) manifest = g_new0(ShardManifest, 1);
    return read_manifest(manifest, text, error) ? g_steal_pointer(&manifest) : NULL;
}

void shard_manifest_free(ShardManifest *manifest) {
    if (manifest)
        json_decref(manifest->json);
    g_free(manifest);
}
