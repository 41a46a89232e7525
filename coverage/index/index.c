#include "coverage/index/index.h"

#include "shared/base/compress.h"
#include "shared/base/error.h"
#include "shared/os/files.h"
#include "shared/profile/format.h"

struct TestIndex {
    char *path;
    GBytes *file;
    bool damaged;
    IndexScope scope;
    GBytes *root;
    GBytes *tests_block;
    GArray *tests;
    uint64_t functions;
    GPtrArray *paths;
    GArray *sources; /* of uint64_t */
    GArray *tails;   /* likewise */
};

static Bytes read_block(TestIndex *index, uint64_t offset) {
    Reader reader = reader_of(bytes_of(index->file));
    reader_seek(&reader, offset);
    uint64_t size = reader_uleb(&reader);
    uint32_t checksum = reader_u32(&reader);
    Bytes content = reader_take(&reader, size);
    if (content.size > 0 && index_checksum(content) == checksum)
        return content;
    index->damaged = true;
    return (Bytes){0};
}

/* An empty one if it is damaged. */
static GBytes *unpack_block(TestIndex *index, uint64_t offset) {
    GBytes *plain = decompress_bytes(read_block(index, offset), INDEX_BLOCK_LIMIT, NULL);
    index->damaged |= !plain;
    return plain ? plain : g_bytes_new(NULL, 0);
}

static void read_tests(TestIndex *index, uint64_t offset) {
    index->tests_block = unpack_block(index, offset);
    Reader reader = reader_of(bytes_of(index->tests_block));
    g_array_set_size(index->tests, reader_at_most(&reader, (uint32_t)(reader_left(&reader) / 3)));
    for (guint i = 0; i < index->tests->len; i++) {
        IndexedTest *test = &g_array_index(index->tests, IndexedTest, i);
        test->name = reader_string(&reader);
        test->breadth = reader_at_most(&reader, UINT32_MAX);
        test->uncertain = reader_at_most(&reader, 1);
    }
    while (reader_left(&reader) > 0)
        g_array_append_vals(index->tails, &(uint64_t){reader_uleb(&reader)}, 1);
    index->damaged |= reader.failed;
}

static void read_root(TestIndex *index, uint64_t offset) {
    index->root = unpack_block(index, offset);
    Reader reader = reader_of(bytes_of(index->root));
    index->scope.complete = reader_at_most(&reader, 1);
    index->scope.narrowed = reader_at_most(&reader, 1);
    index->scope.lacks_lines = reader_at_most(&reader, 1);
    read_tests(index, reader_uleb(&reader));
    index->functions = reader_uleb(&reader);
    while (reader_left(&reader) > 0) {
        g_ptr_array_add(index->paths, (char *)reader_string(&reader));
        uint64_t source = reader_uleb(&reader);
        g_array_append_val(index->sources, source);
    }
    index->damaged |= reader.failed || (index->tails->len > 0 && !index_has_tails(index));
}

static bool read_index(TestIndex *index, GError **error) {
    Reader reader = reader_of(bytes_of(index->file));
    Bytes magic = bytes_of_text(INDEX_MAGIC);
    if (!bytes_equal(reader_take(&reader, magic.size), magic))
        return fail(error, ERROR_INVALID,
                    "%s is not a per-test index; 'covfarm run --per-test FILE' writes one",
                    index->path);
    uint32_t version = reader_u32(&reader);
    if (!reader.failed && version != INDEX_VERSION)
        return fail(error, ERROR_INVALID,
                    "%s is a per-test index of version %u, and covfarm " COVFARM_VERSION
                    " reads version %d",
                    index->path, version, INDEX_VERSION);
    reader_seek(&reader, reader.bytes.size - sizeof(uint64_t));
    read_root(index, reader_u64(&reader));
    return index_check(index, error);
}

TestIndex *index_open(const char *path, GError **error) {
    g_autoptr(GBytes) file = map_file(path, error);
    return file ? index_new(file, path, error) : NULL;
}

TestIndex *index_new(GBytes *file, const char *path, GError **error) {
    g_autoptr(TestIndex) index = g_new(TestIndex, 1);
    *index = (TestIndex){
        .path = g_strdup(path),
        .file = g_bytes_ref(file),
        .tests = g_array_new(FALSE, FALSE, sizeof(IndexedTest)),
        .paths = g_ptr_array_new(),
        .sources = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
        .tails = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
    };
    return read_index(index, error) ? g_steal_pointer(&index) : NULL;
}

void index_free(TestIndex *index) {
    if (!index)
        return;
    g_array_unref(index->sources);
    g_array_unref(index->tails);
    g_ptr_array_unref(index->paths);
    g_array_unref(index->tests);
    g_bytes_unref(index->tests_block);
    g_bytes_unref(index->root);
    g_bytes_unref(index->file);
    g_free(index->path);
    g_free(index);
}

bool index_check(const TestIndex *index, GError **error) {
    return !index->damaged ||
           fail(error, ERROR_FAILED, "%s is cut short or damaged; fetch it or make it again",
                index->path);
}

IndexScope index_scope(const TestIndex *index) {
    return index->scope;
}

uint32_t index_test_count(const TestIndex *index) {
    return index->tests->len;
}

const IndexedTest *index_tests(const TestIndex *index) {
    return (const IndexedTest *)index->tests->data;
}

const GPtrArray *index_paths(const TestIndex *index) {
    return index->paths;
}

bool index_find_source(const TestIndex *index, const char *path, uint32_t *number) {
    return g_ptr_array_find_with_equal_func(index->paths, path, g_str_equal, number);
}

/* ---- Sets ---- */

static SetList read_sets(Reader *reader) {
    uint64_t count = reader_uleb(reader);
    size_t start = reader->offset;
    for (; count > 0 && !reader->failed; count--)
        reader_uleb(reader);
    return reader->failed ? (Bytes){0}
                          : (Bytes){reader->bytes.data + start, reader->offset - start};
}

static void add_set(TestIndex *index, SetId set, TestSet *into) {
    if (!test_set_add_stored(into, read_block(index, set)))
        index->damaged = true;
}

Gathering index_gathering(const TestIndex *index) {
    return (Gathering){test_set_new(index->tests->len), g_hash_table_new(NULL, NULL)};
}

void gathering_clear(Gathering *gathering) {
    g_free(gathering->tests);
    g_hash_table_unref(gathering->seen);
}

static void gather_set(TestIndex *index, SetId set, Gathering *into) {
    if (g_hash_table_add(into->seen, hash_key(set)))
        add_set(index, set, into->tests);
}

void index_gather(TestIndex *index, SetList sets, Gathering *into) {
    for (Reader reader = reader_of(sets); reader_left(&reader) > 0;)
        gather_set(index, reader_uleb(&reader), into);
}

void sets_add_ids(SetList sets, GHashTable *ids) {
    if (sets.size == 0)
        g_hash_table_add(ids, hash_key(0));
    for (Reader reader = reader_of(sets); reader_left(&reader) > 0;)
        g_hash_table_add(ids, hash_key(reader_uleb(&reader)));
}

bool index_gather_among(TestIndex *index, SetList sets, GHashTable *ids, Gathering *into) {
    bool found = sets.size == 0 && g_hash_table_contains(ids, hash_key(0));
    for (Reader reader = reader_of(sets); reader_left(&reader) > 0;) {
        SetId set = reader_uleb(&reader);
        if (g_hash_table_contains(ids, hash_key(set))) {
            gather_set(index, set, into);
            found = true;
        }
    }
    return found;
}

bool index_sets_have(TestIndex *index, SetList sets, uint32_t test, GHashTable *known) {
    gpointer has = NULL;
    for (Reader reader = reader_of(sets); !has && reader_left(&reader) > 0;) {
        SetId set = reader_uleb(&reader);
        if (g_hash_table_lookup_extended(known, hash_key(set), NULL, &has))
            continue;
        g_autoptr(TestSet) tests = test_set_new(index->tests->len);
        add_set(index, set, tests);
        has = GINT_TO_POINTER(test_set_has(tests, test));
        g_hash_table_insert(known, hash_key(set), has);
    }
    return has != NULL;
}

/* ---- Functions and lines ---- */

void index_each_function(TestIndex *index, IndexedFunctionVisitor *visit, void *context) {
    g_autoptr(GBytes) block = unpack_block(index, index->functions);
    Reader reader = reader_of(bytes_of(block));
    while (reader_left(&reader) > 0) {
        const char *name = reader_string(&reader);
        visit(name, read_sets(&reader), context);
    }
    index->damaged |= reader.failed;
}

static void read_span(Reader *reader, GArray *spans) {
    uint32_t previous = spans->len > 0 ? g_array_index(spans, Span, spans->len - 1).first_line : 0;
    Span span;
    span.first_line = previous + reader_at_most(reader, UINT32_MAX - previous);
    span.last_line = span.first_line + reader_at_most(reader, UINT32_MAX - span.first_line);
    span.sets = read_sets(reader);
    g_array_append_val(spans, span);
}

bool index_has_tails(const TestIndex *index) {
    return index->tails->len == index->sources->len;
}

static void read_tails(TestIndex *index, uint64_t offset, IndexedSource *source) {
    source->tails_block = unpack_block(index, offset);
    Reader reader = reader_of(bytes_of(source->tails_block));
    for (Tail tail = {0}; reader_left(&reader) > 0; g_array_append_val(source->tails, tail)) {
        tail.line += reader_at_most(&reader, UINT32_MAX - tail.line);
        tail.column = reader_at_most(&reader, UINT32_MAX);
        tail.sets = read_sets(&reader);
    }
    index->damaged |= reader.failed;
}

IndexedSource *index_source(TestIndex *index, uint32_t number) {
    IndexedSource *source = g_new(IndexedSource, 1);
    *source = (IndexedSource){
        .functions = g_array_new(FALSE, FALSE, sizeof(Span)),
        .lines = g_array_new(FALSE, FALSE, sizeof(Span)),
        .tails = g_array_new(FALSE, FALSE, sizeof(Tail)),
        .block = unpack_block(index, g_array_index(index->sources, uint64_t, number)),
    };
    Reader reader = reader_of(bytes_of(source->block));
    for (uint64_t left = reader_uleb(&reader); left > 0 && !reader.failed; left--)
        read_span(&reader, source->functions);
    while (reader_left(&reader) > 0)
        read_span(&reader, source->lines);
    index->damaged |= reader.failed;
    if (index_has_tails(index))
        read_tails(index, g_array_index(index->tails, uint64_t, number), source);
    return source;
}

void indexed_source_free(IndexedSource *source) {
    if (!source)
        return;
    g_array_unref(source->functions);
    g_array_unref(source->lines);
    g_array_unref(source->tails);
    g_bytes_unref(source->block);
    g_bytes_unref(source->tails_block);
    g_free(source);
}

guint indexed_source_seek(const IndexedSource *source, uint32_t line) {
    guint low = 0;
    for (guint high = source->lines->len; low < high;) {
        guint middle = low + ((high - low) / 2);
        if (g_array_index(source->lines, Span, middle).last_line < line)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool index_gather_lines(TestIndex *index, const IndexedSource *source, uint32_t first_line,
                        uint32_t last_line, Gathering *into) {
    const Span *spans = (const Span *)source->lines->data;
    guint first = indexed_source_seek(source, first_line);
    guint end = first;
    for (; end < source->lines->len && spans[end].first_line <= last_line; end++)
        index_gather(index, spans[end].sets, into);
    return end > first;
}
