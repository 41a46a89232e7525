#include "coverage/bundle/bundle.h"

#include "coverage/bundle/file_parts.h"
#include "coverage/bundle/reuse_index.h"
#include "coverage/bundle/root_format.h"
#include "coverage/bundle/shards.h"
#include "coverage/index/index_join.h"
#include "shared/base/error.h"
#include "shared/base/writer.h"
#include "shared/os/files.h"

#include <stdlib.h>

Bundle *bundle_new(const char *name) {
    Bundle *bundle = g_new(Bundle, 1);
    *bundle = (Bundle){.name = g_strdup(name),
                       .jobs = g_array_new(FALSE, FALSE, sizeof(BundleJob)),
                       .modules = g_array_new(FALSE, FALSE, sizeof(BundleModule)),
                       .warnings = g_ptr_array_new(),
                       .files = g_array_new(FALSE, FALSE, sizeof(BundleFile)),
                       .parts = g_array_new(FALSE, FALSE, sizeof(BundlePart)),
                       .blocks = block_set_new(),
                       .strings = g_string_chunk_new(1 << 16)};
    return bundle;
}

void bundle_free(Bundle *bundle) {
    if (!bundle)
        return;
    g_free(bundle->name);
    g_array_unref(bundle->jobs);
    g_array_unref(bundle->modules);
    g_ptr_array_unref(bundle->warnings);
    g_array_unref(bundle->files);
    g_array_unref(bundle->parts);
    block_set_free(bundle->blocks);
    g_string_chunk_free(bundle->strings);
    g_free(bundle);
}

static bool fail_damaged(const Bundle *bundle, const char *what, const char *path, GError **error) {
    return fail(error, ERROR_FAILED, "%s is damaged in %s%s; fetch it or make it again",
                bundle->name, what, path);
}

/* ---- As a file, and as blocks ---- */

Bundle *bundle_of_blocks(BlockSet *blocks, const ContentHash *root, const char *name,
                         GError **error) {
    g_autoptr(Bundle) bundle = bundle_new(name);
    block_set_free(bundle->blocks);
    bundle->blocks = blocks;
    g_autoptr(GBytes) block = block_set_unpack(blocks, root);
    if (block && root_decode(bundle, bytes_of(block)))
        return g_steal_pointer(&bundle);
    fail_damaged(bundle, "its list of files", "", error);
    return NULL;
}

Bundle *bundle_read(GBytes *file, const char *name, GError **error) {
    ContentHash root;
    BlockSet *blocks = block_set_read(file, &root, error);
    if (!blocks)
        g_prefix_error(error, "%s: ", name);
    return blocks ? bundle_of_blocks(blocks, &root, name, error) : NULL;
}

Bundle *bundle_open(const char *path, GError **error) {
    g_autoptr(GBytes) file = map_file(path, error);
    return file ? bundle_read(file, path, error) : NULL;
}

typedef struct {
    BlockSet *set;
    GPtrArray *blocks;
    GHashTable *seen;
} BlockList;

static void list_block(BlockList *list, const ContentHash *hash) {
    const Block *block = block_set_find(list->set, hash);
    if (block && g_hash_table_add(list->seen, (void *)block))
        g_ptr_array_add(list->blocks, (void *)block);
}

GPtrArray *bundle_blocks(const Bundle *bundle) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    BlockList list = {bundle->blocks, g_ptr_array_new(), seen};
    g_autoptr(GString) root = root_encode(bundle);
    ContentHash hash = block_set_add(bundle->blocks, bytes_written(root), PACKING_ZLIB);
    list_block(&list, &hash);
    for (guint i = 0; i < bundle->jobs->len; i++) {
        const BundleJob *job = &g_array_index(bundle->jobs, BundleJob, i);
        list_block(&list, &job->summary);
        list_block(&list, &job->tests);
        list_block(&list, &job->index);
        g_autoptr(GArray) reusable = bundle_reuse_blocks(bundle, i);
        for (guint j = 0; j < reusable->len; j++)
            list_block(&list, &g_array_index(reusable, ContentHash, j));
    }
    for (guint i = 0; i < bundle->parts->len; i++) {
        const BundlePart *part = &g_array_index(bundle->parts, BundlePart, i);
        list_block(&list, &part->mapping);
        list_block(&list, &part->counts);
        list_block(&list, &part->macros);
    }
    for (guint i = 0; i < bundle->files->len; i++)
        list_block(&list, &g_array_index(bundle->files, BundleFile, i).text);
    return list.blocks;
}

/* ---- Sources ---- */

static int compare_path_with_file(const void *path, const void *file) {
    return strcmp(path, ((const BundleFile *)file)->path);
}

const BundleFile *bundle_find_file(const Bundle *bundle, const char *path) {
    const GArray *files = bundle->files;
    return files->len
               ? bsearch(path, files->data, files->len, sizeof(BundleFile), compare_path_with_file)
               : NULL;
}

SourceCoverage *bundle_coverage(const Bundle *bundle, const BundleFile *file, SourceDetail detail,
                                GError **error) {
    g_auto(FileParts) decoded = {0};
    SourceCoverage *coverage =
        file_parts_read(&decoded, bundle, file) ? source_coverage_new(decoded.parts, detail) : NULL;
    if (coverage)
        g_ptr_array_extend_and_steal(coverage->memory, g_steal_pointer(&decoded.mappings));
    else
        fail_damaged(bundle, "the coverage of ", file->path, error);
    return coverage;
}

bool bundle_has_text(const Bundle *bundle, const BundleFile *file) {
    return block_set_find(bundle->blocks, &file->text) != NULL;
}

GBytes *bundle_text(const Bundle *bundle, const BundleFile *file, GError **error) {
    GBytes *text = block_set_unpack(bundle->blocks, &file->text);
    if (!text && bundle_has_text(bundle, file))
        fail_damaged(bundle, "the text of ", file->path, error);
    else if (!text)
        fail(error, ERROR_INVALID, "%s was made without the text of %s", bundle->name, file->path);
    return text;
}

/* ---- Jobs ---- */

json_t *bundle_summary(const Bundle *bundle, guint job, GError **error) {
    const ContentHash *hash = &g_array_index(bundle->jobs, BundleJob, job).summary;
    if (hash_is_none(hash))
        return json_null();
    g_autoptr(GBytes) text = block_set_unpack(bundle->blocks, hash);
    json_auto_t *summary =
        text ? json_loadb((const char *)bytes_of(text).data, bytes_of(text).size, 0, NULL) : NULL;
    if (json_is_object(summary))
        return json_incref(summary);
    fail_damaged(bundle, "its job's summary", "", error);
    return NULL;
}

ContentHash bundle_add_tests(Bundle *bundle, const BundleTest *tests, size_t count) {
    g_autoptr(GString) out = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        write_string(out, tests[i].name);
        write_uleb(out, tests[i].verdict);
        write_string(out, tests[i].code ? tests[i].code : "");
        write_uleb(out, tests[i].duration_ms);
        write_uleb(out, tests[i].attempts);
    }
    return block_set_add(bundle->blocks, bytes_written(out), PACKING_ZLIB);
}

bool bundle_each_test(const Bundle *bundle, BundleTestVisitor *visit, void *context,
                      GError **error) {
    for (guint job = 0; job < bundle->jobs->len; job++) {
        const ContentHash *hash = &g_array_index(bundle->jobs, BundleJob, job).tests;
        if (hash_is_none(hash))
            continue;
        g_autoptr(GBytes) block = block_set_unpack(bundle->blocks, hash);
        Reader reader = block ? reader_of(bytes_of(block)) : (Reader){.failed = true};
        while (reader_left(&reader) > 0) {
            BundleTest test = {.name = reader_string(&reader)};
            test.verdict = reader_at_most(&reader, UINT32_MAX);
            test.code = reader_string(&reader);
            test.duration_ms = reader_at_most(&reader, UINT32_MAX);
            test.attempts = reader_at_most(&reader, UINT32_MAX);
            if (!reader.failed)
                visit(&test, job, context);
        }
        if (reader.failed)
            return fail_damaged(bundle, "its list of tests", "", error);
    }
    return true;
}

bool bundle_has_index(const Bundle *bundle) {
    for (guint i = 0; i < bundle->jobs->len; i++)
        if (hash_is_none(&g_array_index(bundle->jobs, BundleJob, i).index))
            return false;
    return bundle->jobs->len > 0;
}

TestIndex *bundle_index(const Bundle *bundle, GError **error) {
    if (!bundle_has_index(bundle)) {
        fail(error, ERROR_INVALID, "%s holds a job without per-test data; run it with --per-test",
             bundle->name);
        return NULL;
    }
    g_autoptr(GPtrArray) indexes = g_ptr_array_new_with_free_func((GDestroyNotify)index_free);
    for (guint i = 0; i < bundle->jobs->len; i++) {
        g_autoptr(GBytes) file =
            block_set_unpack(bundle->blocks, &g_array_index(bundle->jobs, BundleJob, i).index);
        if (!file)
            fail_damaged(bundle, "its per-test index", "", error);
        TestIndex *index = file ? index_new(file, bundle->name, error) : NULL;
        if (!index)
            return NULL;
        g_ptr_array_add(indexes, index);
    }
    if (indexes->len == 1)
        return g_ptr_array_steal_index(indexes, 0);
    return index_join(indexes, !bundle_has_all_shards(bundle), bundle->name, error);
}
