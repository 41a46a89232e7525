#include "coverage/index/index_writer.h"

#include "coverage/index/line_table.h"
#include "coverage/index/test_set.h"
#include "shared/base/compress.h"
#include "shared/base/error.h"
#include "shared/base/order.h"
#include "shared/base/writer.h"

typedef struct {
    Bytes name;
    SetId set;
} Function;

typedef struct {
    ContentHash hash;
    SetId id;
} KnownSet;

typedef struct {
    uint64_t table;
    uint64_t tails; /* 0 if they are not known */
} SourceBlocks;

struct IndexWriter {
    FILE *out;
    uint64_t offset;
    bool overflowed;
    uint32_t tests;
    GHashTable *sets;    /* of KnownSet, by hash */
    GHashTable *sources; /* path to a GArray of ReachedArea */
    GHashTable *tables;  /* path to its SourceBlocks, for those that came encoded */
    GArray *functions;
};

static void put(IndexWriter *writer, Bytes bytes) {
    writer->offset += bytes.size;
    fwrite(bytes.data, 1, bytes.size, writer->out);
}

static uint64_t put_block(IndexWriter *writer, Bytes content) {
    uint64_t offset = writer->offset;
    g_autoptr(GString) head = g_string_new(NULL);
    write_uleb(head, content.size);
    write_u32(head, index_checksum(content));
    put(writer, bytes_written(head));
    put(writer, content);
    return offset;
}

static uint64_t put_packed(IndexWriter *writer, const GString *plain) {
    writer->overflowed |= plain->len > INDEX_BLOCK_LIMIT;
    if (writer->overflowed)
        return 0;
    g_autoptr(GBytes) packed = compress_bytes(bytes_written(plain));
    return put_block(writer, bytes_of(packed));
}

IndexWriter *index_writer_new(FILE *out, uint32_t tests) {
    IndexWriter *writer = g_new(IndexWriter, 1);
    *writer = (IndexWriter){
        .out = out,
        .tests = tests,
        .sets = g_hash_table_new_full(content_hash_bucket, content_hash_equal, g_free, NULL),
        .sources =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref),
        .tables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .functions = g_array_new(FALSE, FALSE, sizeof(Function)),
    };
    g_autoptr(GString) header = g_string_new(INDEX_MAGIC);
    write_u32(header, INDEX_VERSION);
    put(writer, bytes_written(header));
    return writer;
}

void index_writer_free(IndexWriter *writer) {
    if (!writer)
        return;
    g_hash_table_unref(writer->sets);
    g_hash_table_unref(writer->sources);
    g_hash_table_unref(writer->tables);
    g_array_unref(writer->functions);
    g_free(writer);
}

SetId index_writer_add_set(IndexWriter *writer, Bytes turns) {
    if (turns.size == 0)
        return 0;
    KnownSet set = {content_hash(turns), 0};
    const KnownSet *known = g_hash_table_lookup(writer->sets, &set);
    if (known)
        return known->id;
    g_autoptr(GBytes) stored = test_set_store(turns, writer->tests);
    set.id = put_block(writer, bytes_of(stored));
    g_hash_table_add(writer->sets, g_memdup2(&set, sizeof set));
    return set.id;
}

static GArray *areas_of(IndexWriter *writer, const char *path) {
    GArray *areas = g_hash_table_lookup(writer->sources, path);
    if (!areas) {
        areas = g_array_new(FALSE, FALSE, sizeof(ReachedArea));
        g_hash_table_insert(writer->sources, g_strdup(path), areas);
    }
    return areas;
}

void index_writer_add_function(IndexWriter *writer, Bytes name, SetId set) {
    if (name.size > 0 && !memchr(name.data, '\0', name.size))
        g_array_append_vals(writer->functions, &(Function){name, set}, 1);
}

static SourceBlocks put_source(IndexWriter *writer, GString *table, GString *tails) {
    SourceBlocks blocks = {.table = put_packed(writer, table)};
    g_string_free(table, TRUE);
    if (tails) {
        blocks.tails = put_packed(writer, tails);
        g_string_free(tails, TRUE);
    }
    return blocks;
}

void index_writer_add_table(IndexWriter *writer, const char *path, GString *table, GString *tails) {
    areas_of(writer, path);
    SourceBlocks blocks = put_source(writer, table, tails);
    g_hash_table_insert(writer->tables, g_strdup(path), g_memdup2(&blocks, sizeof blocks));
}

void index_writer_add(IndexWriter *writer, const ProbeMap *probe_map, ProbeClasses *classes,
                      const Bytes *names) {
    uint32_t class_count = probe_classes_close(classes);
    g_autofree SetId *sets = g_new(SetId, class_count);
    for (uint32_t i = 0; i < class_count; i++)
        sets[i] = index_writer_add_set(writer, probe_class_turns(classes, i));

    for (guint i = 0; i < probe_map->first_probes->len; i++) {
        uint32_t probe = g_array_index(probe_map->first_probes, uint32_t, i);
        index_writer_add_function(writer, names[i], sets[probe_class(classes, probe)]);
    }
    g_autofree GArray **sources = g_new0(GArray *, probe_map->files->len);
    for (guint i = 0; i < probe_map->areas->len; i++) {
        const Area *area = &g_array_index(probe_map->areas, Area, i);
        ReachedArea reached = {
            area->first_line,
            area->first_column,
            area->last_line,
            area->end_column,
            area->kind,
            area->probe == NO_PROBE ? 0 : sets[probe_class(classes, area->probe)]};
        if (!sources[area->file])
            sources[area->file] = areas_of(writer, probe_map->files->pdata[area->file]);
        g_array_append_val(sources[area->file], reached);
    }
    for (guint i = 0; i < probe_map->files->len; i++)
        if (sources[i])
            line_table_tidy(sources[i]);
}

static uint64_t put_tests(IndexWriter *writer, const IndexedTest *tests, Bytes tails) {
    g_autoptr(GString) block = g_string_new(NULL);
    write_uleb(block, writer->tests);
    for (uint32_t i = 0; i < writer->tests; i++) {
        write_string(block, tests[i].name);
        write_uleb(block, tests[i].breadth);
        write_uleb(block, tests[i].uncertain);
    }
    write_bytes(block, tails);
    return put_packed(writer, block);
}

static int compare_functions(const void *first, const void *second) {
    Bytes a = ((const Function *)first)->name;
    Bytes b = ((const Function *)second)->name;
    int order = memcmp(a.data, b.data, MIN(a.size, b.size));
    return order ? order : ORDER(a.size, b.size);
}

static uint64_t put_functions(IndexWriter *writer) {
    g_array_sort(writer->functions, compare_functions);
    const Function *functions = (const Function *)writer->functions->data;
    guint count = writer->functions->len;
    g_autoptr(GString) block = g_string_new(NULL);
    g_autoptr(GArray) sets = g_array_new(FALSE, FALSE, sizeof(SetId));
    for (guint i = 0; i < count; i++) {
        g_array_append_val(sets, functions[i].set);
        if (i + 1 < count && bytes_equal(functions[i].name, functions[i + 1].name))
            continue;
        write_bytes(block, functions[i].name);
        write_number(block, 0, 1);
        write_sets(block, sets);
        g_array_set_size(sets, 0);
    }
    return put_packed(writer, block);
}

/* Gives the root's list of paths, and the list of their tails unless some are not known. */
static void put_sources(IndexWriter *writer, GString *sources, GString *tails) {
    guint count;
    g_autofree gpointer *paths = g_hash_table_get_keys_as_array(writer->sources, &count);
    qsort(paths, count, sizeof *paths, compare_string_pointers);
    bool has_tails = true;
    for (guint i = 0; i < count; i++) {
        const SourceBlocks *known = g_hash_table_lookup(writer->tables, paths[i]);
        const GArray *areas = areas_of(writer, paths[i]);
        SourceBlocks blocks =
            known ? *known
                  : put_source(writer, line_table_encode(areas), line_table_encode_tails(areas));
        write_string(sources, paths[i]);
        write_uleb(sources, blocks.table);
        write_uleb(tails, blocks.tails);
        has_tails &= blocks.tails != 0;
    }
    if (!has_tails)
        g_string_truncate(tails, 0);
}

bool index_writer_finish(IndexWriter *writer, const IndexedTest *tests, IndexScope scope,
                         GError **error) {
    g_autoptr(GString) sources = g_string_new(NULL);
    g_autoptr(GString) tails = g_string_new(NULL);
    put_sources(writer, sources, tails);
    g_autoptr(GString) root = g_string_new(NULL);
    write_uleb(root, scope.complete);
    write_uleb(root, scope.narrowed);
    write_uleb(root, scope.lacks_lines);
    write_uleb(root, put_tests(writer, tests, bytes_written(tails)));
    write_uleb(root, put_functions(writer));
    write_bytes(root, bytes_written(sources));
    g_autoptr(GString) trailer = g_string_new(NULL);
    write_u64(trailer, put_packed(writer, root));
    put(writer, bytes_written(trailer));
    return !writer->overflowed ||
           fail(error, ERROR_FAILED, "its names are over the limit of 1 GiB");
}
