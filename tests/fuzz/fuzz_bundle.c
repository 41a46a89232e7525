/* A bundle, read in every way and joined. The input holds its blocks unpacked, the root first, and
 * names a block by its number in the first byte of a hash; or else nearly every mutation would only
 * break a checksum. It is also read as a file. */
#include "coverage/bundle/join.h"
#include "coverage/bundle/shards.h"
#include "tests/fuzz/support.h"

static void resolve(const GArray *hashes, ContentHash *hash) {
    if (hash->bytes[0] > 0 && hash->bytes[0] < hashes->len)
        *hash = g_array_index(hashes, ContentHash, hash->bytes[0]);
}

/* From (u16 size, bytes)... */
static Bundle *assemble(Bytes input) {
    BlockSet *blocks = block_set_new();
    g_autoptr(GArray) hashes = g_array_new(FALSE, FALSE, sizeof(ContentHash));
    Reader reader = reader_of(input);
    do {
        Bytes block = reader_take(&reader, reader_u16(&reader));
        ContentHash hash = block_set_add(blocks, block, PACKING_NONE);
        g_array_append_val(hashes, hash);
    } while (reader_left(&reader) > 0);
    Bundle *bundle = bundle_of_blocks(blocks, (ContentHash *)hashes->data, "bundle", NULL);
    for (guint i = 0; bundle && i < bundle->jobs->len; i++) {
        BundleJob *job = &g_array_index(bundle->jobs, BundleJob, i);
        resolve(hashes, &job->summary);
        resolve(hashes, &job->tests);
        resolve(hashes, &job->index);
    }
    for (guint i = 0; bundle && i < bundle->parts->len; i++) {
        BundlePart *part = &g_array_index(bundle->parts, BundlePart, i);
        resolve(hashes, &part->mapping);
        resolve(hashes, &part->counts);
        resolve(hashes, &part->macros);
    }
    return bundle;
}

static void check_coverage(const SourceCoverage *coverage) {
    const LineRun *runs = (const LineRun *)coverage->lines->data;
    for (guint i = 0; i < coverage->lines->len; i++) {
        g_assert_cmpuint(runs[i].first_line, <=, runs[i].last_line);
        g_assert_true(lines_find(coverage->lines, runs[i].last_line) == &runs[i]);
    }
    for (Measure measure = 0; measure < MEASURES; measure++)
        g_assert_cmpuint(coverage->totals.of[measure].covered, <=,
                         coverage->totals.of[measure].count);
}

static void check_test(const BundleTest *test, guint job, void *bundle) {
    g_assert_true(test->name && test->code && job < ((const Bundle *)bundle)->jobs->len);
}

static char *one_path(const char *path G_GNUC_UNUSED, const void *unused G_GNUC_UNUSED) {
    return g_strdup("/all");
}

static void ask(Bundle *bundle) {
    if (!bundle)
        return;
    for (guint i = 0; i < bundle->files->len; i++) {
        const BundleFile *file = &g_array_index(bundle->files, BundleFile, i);
        g_assert_true(bundle_find_file(bundle, file->path) == file);
        g_bytes_unref(bundle_text(bundle, file, NULL));
        g_autoptr(SourceCoverage) coverage = bundle_coverage(bundle, file, SOURCE_EVERYTHING, NULL);
        if (coverage)
            check_coverage(coverage);
    }
    bundle_each_test(bundle, check_test, bundle, NULL);
    g_free(bundle_missing_shard(bundle));
    index_free(bundle_index(bundle, NULL));
    g_ptr_array_unref(bundle_blocks(bundle));
    g_autoptr(GPtrArray) alone = g_ptr_array_new();
    g_ptr_array_add(alone, bundle);
    bundle_free(bundle_join(alone, one_path, NULL, NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(GBytes) file = g_bytes_new_static(data, size);
    g_autoptr(Bundle) as_it_is = bundle_read(file, "file", NULL);
    g_autoptr(Bundle) assembled = assemble((Bytes){data, size});
    ask(as_it_is);
    ask(assembled);
    return 0;
}
