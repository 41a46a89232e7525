/* The manifests of two shards, as a merge accounts for them. */
#include "client/merge/shard_manifest.h"
#include "client/merge/shards.h"
#include "shared/job/problem.h"
#include "shared/os/files.h"
#include "tests/fuzz/support.h"

static char *folder;

static void remove_folder(void) {
    remove_tree(folder);
}

/* The profile is empty, and the seeds have the hash of that. */
static void add_shard(GArray *inputs, const char *name, Bytes manifest) {
    g_autofree char *profile = g_build_filename(folder, name, NULL);
    g_autofree char *path = shard_manifest_path(profile);
    g_assert_true(g_file_set_contents_full(profile, "", 0, 0, 0600, NULL));
    g_assert_true(g_file_set_contents_full(path, (const char *)manifest.data, (gssize)manifest.size,
                                           0, 0600, NULL));
    g_assert_true(merge_inputs_add(inputs, profile, 1, "", NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!folder) {
        folder = g_dir_make_tmp("covfarm-fuzz-XXXXXX", NULL);
        atexit(remove_folder);
    }
    Bytes first;
    Bytes second;
    fuzz_split((Bytes){data, size}, &first, &second);
    g_autoptr(GArray) inputs = merge_inputs_new();
    add_shard(inputs, "first", first);
    add_shard(inputs, "second", second);
    g_autoptr(GPtrArray) problems = problem_array_new();
    shards_check(inputs, 3, problems);
    g_assert_cmpuint(problems->len, >, 0); /* two files cannot be three shards */
    g_assert_cmpuint(inputs->len, >, 0);
    return 0;
}
