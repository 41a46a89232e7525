#include "client/merge/shards.h"

#include "client/merge/shard_manifest.h"
#include "shared/base/json.h"
#include "shared/job/problem.h"
#include "shared/job/summary_keys.h"
#include "shared/os/files.h"

#define add_loss(problems, ...) g_ptr_array_add(problems, problem_new(__VA_ARGS__))

typedef struct {
    ShardManifest *manifest;
    const char *path;
    guint input;
} Shard;

static void shard_clear(gpointer shard) {
    shard_manifest_free(((Shard *)shard)->manifest);
}

static ShardManifest *manifest_beside(const char *profile, GPtrArray *problems) {
    g_autofree char *path = shard_manifest_path(profile);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return NULL;
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) text = map_file(path, &error);
    g_autoptr(ShardManifest) manifest = text ? shard_manifest_parse(bytes_of(text), &error) : NULL;
    g_autoptr(GBytes) content = manifest ? map_file(profile, &error) : NULL;
    if (!content)
        add_loss(problems, PROBLEM_BAD_MANIFEST, "%s: %s", path, error->message);
    else if (!shard_manifest_is_of(manifest, bytes_of(content)))
        add_loss(problems, PROBLEM_BAD_MANIFEST, "%s is not the file that shard %d/%d wrote, by %s",
                 profile, manifest->index, manifest->count, path);
    else
        return g_steal_pointer(&manifest);
    return NULL;
}

static int compare_shards(const void *a, const void *b) {
    const Shard *left = a;
    const Shard *right = b;
    int order = left->manifest->index - right->manifest->index;
    return order ? order : strcmp(left->path, right->path);
}

static GArray *find_shards(const GArray *inputs, GPtrArray *problems) {
    GArray *shards = g_array_new(FALSE, FALSE, sizeof(Shard));
    g_array_set_clear_func(shards, shard_clear);
    for (guint i = 0; i < inputs->len; i++) {
        const char *path = g_array_index(inputs, MergeInput, i).path;
        Shard shard = {manifest_beside(path, problems), path, i};
        if (shard.manifest)
            g_array_append_val(shards, shard);
    }
    g_array_sort(shards, compare_shards);
    return shards;
}

/* Runners may have their checkouts in different places. */
static const char *place_of(const ShardManifest *manifest, json_t *module) {
    const char *path = json_text_at(module, "path");
    size_t length = strlen(manifest->directory);
    return g_str_has_prefix(path, manifest->directory) && path[length] == '/' ? path + length + 1
                                                                              : path;
}

/* A test may rebuild a program, so one place can have several builds in a shard. */
static bool has_build(const ShardManifest *manifest, const char *place, const char *build) {
    for (size_t i = 0; i < json_array_size(manifest->modules); i++) {
        json_t *module = json_array_get(manifest->modules, i);
        if (g_str_equal(json_text_at(module, "build"), build) &&
            g_str_equal(place_of(manifest, module), place))
            return true;
    }
    return false;
}

/* `first_users` has, for each place, the first Shard that ran a module there. */
static void check_build(const Shard *shard, GHashTable *first_users, GPtrArray *problems) {
    const ShardManifest *manifest = shard->manifest;
    for (size_t i = 0; i < json_array_size(manifest->modules); i++) {
        json_t *module = json_array_get(manifest->modules, i);
        const char *place = place_of(manifest, module);
        const Shard *first = g_hash_table_lookup(first_users, place);
        if (!first) {
            g_hash_table_insert(first_users, (char *)place, (Shard *)shard);
        } else if (*place && !has_build(first->manifest, place, json_text_at(module, "build"))) {
            add_loss(problems, PROBLEM_FOREIGN_SHARD,
                     "shard %d/%d (%s) ran another build of %s than shard %d (%s); build once, and "
                     "hand that build to every runner",
                     manifest->index, manifest->count, shard->path, place, first->manifest->index,
                     first->path);
            return;
        }
    }
}

static void report_flaky(const ShardManifest *manifest, GPtrArray *problems) {
    const json_t *names = json_object_get(manifest->json, SUMMARY_FLAKY_TESTS);
    for (size_t i = 0; i < json_array_size(names); i++)
        if (json_is_string(json_array_get(names, i)))
            g_ptr_array_add(problems,
                            problem_new(PROBLEM_FLAKY_TEST,
                                        "in shard %d/%d, test '%s' failed and then passed",
                                        manifest->index, manifest->count,
                                        json_string_value(json_array_get(names, i))));
    int64_t count = json_integer_at(manifest->json, MANIFEST_FLAKY_COUNT);
    if (count > (int64_t)json_array_size(names))
        g_ptr_array_add(problems, problem_new(PROBLEM_FLAKY_TEST,
                                              "shard %d/%d has %" G_GINT64_FORMAT
                                              " flaky tests in all, which its summary names",
                                              manifest->index, manifest->count, count));
}

static void report_missing(const char *const *found, unsigned count, GPtrArray *problems) {
    g_autoptr(GString) missing = g_string_new(NULL);
    for (unsigned first = 1, last; first <= count; first = last + 1) {
        for (last = first; !found[first] && last < count && !found[last + 1];)
            last++;
        if (!found[first])
            g_string_append_printf(missing, first == last ? "%s%u" : "%s%u to %u",
                                   missing->len ? ", " : "", first, last);
    }
    if (missing->len > 0)
        add_loss(problems, PROBLEM_MISSING_SHARD,
                 "of %u shards, these are missing: %s; each is a profile with its .shard.json",
                 count, missing->str);
}

void shards_check(GArray *inputs, unsigned expected, GPtrArray *problems) {
    g_autoptr(GArray) shards = find_shards(inputs, problems);
    const Shard *all = (const Shard *)shards->data;
    unsigned count = expected || shards->len == 0 ? expected : (unsigned)all->manifest->count;
    g_autofree const char **found = g_new0(const char *, count + 1);
    g_autofree bool *repeated = g_new0(bool, inputs->len);
    g_autoptr(GHashTable) first_users = g_hash_table_new(g_str_hash, g_str_equal);
    const Shard *first = NULL;
    for (guint i = 0; i < shards->len; i++) {
        const ShardManifest *own = all[i].manifest;
        if ((unsigned)own->count != count) {
            add_loss(problems, PROBLEM_FOREIGN_SHARD, "%s is shard %d/%d, and not one of %u",
                     all[i].path, own->index, own->count, count);
            continue;
        }
        if (found[own->index]) {
            add_loss(problems, PROBLEM_REPEATED_SHARD,
                     "%s is left out: shard %d/%d is already in %s", all[i].path, own->index,
                     own->count, found[own->index]);
            repeated[all[i].input] = true;
            continue;
        }
        found[own->index] = all[i].path;
        first = first ? first : &all[i];
        if (!g_str_equal(own->suite, first->manifest->suite))
            add_loss(problems, PROBLEM_FOREIGN_SHARD,
                     "shard %d/%d (%s) was cut from another list of tests than shard %d (%s); give "
                     "every runner the same suite and filters",
                     own->index, own->count, all[i].path, first->manifest->index, first->path);
        if (!own->complete)
            add_loss(problems, PROBLEM_INCOMPLETE_SHARD,
                     "shard %d/%d (%s) was incomplete when it ended", own->index, own->count,
                     all[i].path);
        check_build(&all[i], first_users, problems);
        report_flaky(own, problems);
    }
    report_missing(found, count, problems);
    if (first && g_hash_table_size(first_users) == 0)
        add_loss(problems, PROBLEM_NO_SHARD_COUNTED,
                 "no test of any shard ran a program that counts; see 'covfarm doctor'");
    for (guint i = inputs->len; i-- > 0;)
        if (repeated[i])
            g_array_remove_index(inputs, i);
}
