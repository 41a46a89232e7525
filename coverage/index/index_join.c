/* Each stored set is written again with the new numbers of its tests. A line or function then lists
 * the sets that it had in all the indexes, so no sets need to be united. */
#include "coverage/index/index_join.h"

#include "coverage/index/index_writer.h"
#include "coverage/index/line_table.h"
#include "shared/base/error.h"
#include "shared/base/order.h"
#include "shared/base/writer.h"
#include "shared/profile/format.h"

#include <stdlib.h>

typedef struct {
    TestIndex *index;
    uint32_t *numbers; /* the new one of each of its tests */
    GHashTable *sets;  /* its id of a set -> the new id */
} Input;

typedef struct {
    GArray *inputs;
    GArray *tests; /* of IndexedTest, by name */
    IndexWriter *writer;
    GStringChunk *names;
    Input *current;
} Joining;

static void input_clear(void *input) {
    g_free(((Input *)input)->numbers);
    g_hash_table_unref(((Input *)input)->sets);
}

static int compare_tests(const void *first, const void *second) {
    return strcmp(((const IndexedTest *)first)->name, ((const IndexedTest *)second)->name);
}

static GArray *unite_tests(const GPtrArray *indexes) {
    GArray *tests = g_array_new(FALSE, FALSE, sizeof(IndexedTest));
    for (guint i = 0; i < indexes->len; i++)
        g_array_append_vals(tests, index_tests(indexes->pdata[i]),
                            index_test_count(indexes->pdata[i]));
    g_array_sort(tests, compare_tests);
    IndexedTest *all = (IndexedTest *)tests->data;
    guint kept = MIN(tests->len, 1);
    for (guint i = 1; i < tests->len; i++) {
        IndexedTest *last = &all[kept - 1];
        if (compare_tests(last, &all[i]) != 0) {
            all[kept++] = all[i];
            continue;
        }
        last->breadth = MAX(last->breadth, all[i].breadth);
        last->uncertain |= all[i].uncertain;
    }
    return g_array_set_size(tests, kept);
}

static Input input_of(TestIndex *index, const GArray *tests) {
    Input input = {index, g_new(uint32_t, index_test_count(index)), g_hash_table_new(NULL, NULL)};
    for (uint32_t i = 0; i < index_test_count(index); i++) {
        guint number = 0;
        g_array_binary_search((GArray *)tests, &index_tests(index)[i], compare_tests, &number);
        input.numbers[i] = number;
    }
    return input;
}

static SetId write_set_again(Joining *joining, const Input *input, SetList one) {
    g_auto(Gathering) old = index_gathering(input->index);
    index_gather(input->index, one, &old);
    g_autoptr(TestSet) set = test_set_new(joining->tests->len);
    for (uint32_t i = 0; i < old.tests->tests; i++)
        if (test_set_has(old.tests, i))
            set->words[input->numbers[i] / 64] |= UINT64_C(1) << (input->numbers[i] % 64);
    g_autoptr(GString) turns = g_string_new(NULL);
    bool is_in = false;
    for (uint32_t test = 0, last = 0; test <= set->tests; test++) {
        if ((test < set->tests && test_set_has(set, test)) != is_in) {
            write_uleb(turns, test - last);
            last = test;
            is_in = !is_in;
        }
    }
    return index_writer_add_set(joining->writer, bytes_written(turns));
}

/* Appends the new ids of an input's sets to an array of SetId. */
static void translate(Joining *joining, const Input *input, SetList list, GArray *ids) {
    for (Reader reader = reader_of(list); reader_left(&reader) > 0;) {
        size_t start = reader.offset;
        gpointer old = hash_key(reader_uleb(&reader));
        gpointer id;
        if (!g_hash_table_lookup_extended(input->sets, old, NULL, &id)) {
            id = hash_key(
                write_set_again(joining, input, (Bytes){list.data + start, reader.offset - start}));
            g_hash_table_insert(input->sets, old, id);
        }
        g_array_append_vals(ids, &(SetId){GPOINTER_TO_SIZE(id)}, 1);
    }
}

static void add_function(const char *name, SetList sets, void *context) {
    Joining *joining = context;
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(SetId));
    g_array_append_vals(ids, &(SetId){0}, 1);
    translate(joining, joining->current, sets, ids);
    Bytes kept = bytes_of_text(g_string_chunk_insert_const(joining->names, name));
    for (guint i = ids->len > 1; i < ids->len; i++)
        index_writer_add_function(joining->writer, kept, g_array_index(ids, SetId, i));
}

/* ---- Sources ---- */

typedef struct {
    Span span;
    const Input *input;
} InputSpan;

static int compare_spans(const void *first, const void *second) {
    const Span *a = &((const InputSpan *)first)->span;
    const Span *b = &((const InputSpan *)second)->span;
    int order = ORDER(a->first_line, b->first_line);
    return order ? order : ORDER(b->last_line, a->last_line);
}

static void write_span(GString *out, uint32_t *previous, uint32_t first_line, uint32_t last_line,
                       GArray *ids) {
    write_uleb(out, first_line - *previous);
    write_uleb(out, last_line - first_line);
    write_sets(out, ids);
    g_array_set_size(ids, 0);
    *previous = first_line;
}

/* Functions with the same lines become one. */
static void write_functions(Joining *joining, const GArray *spans, GString *out) {
    g_autoptr(GString) body = g_string_new(NULL);
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(SetId));
    const InputSpan *all = (const InputSpan *)spans->data;
    uint32_t previous = 0;
    guint count = 0;
    for (guint i = 0; i < spans->len; i++) {
        translate(joining, all[i].input, all[i].span.sets, ids);
        if (i + 1 < spans->len && compare_spans(&all[i], &all[i + 1]) == 0)
            continue;
        write_span(body, &previous, all[i].span.first_line, all[i].span.last_line, ids);
        count++;
    }
    write_uleb(out, count);
    write_bytes(out, bytes_written(body));
}

/* Spans of lines are cut wherever one of another index begins or ends. */
static void write_lines(Joining *joining, const GArray *spans, GString *out) {
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(SetId));
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    const InputSpan *all = (const InputSpan *)spans->data;
    uint32_t previous = 0;
    uint32_t line = 0;
    for (guint next = 0; next < spans->len || open->len > 0;) {
        if (open->len == 0)
            line = all[next].span.first_line;
        while (next < spans->len && all[next].span.first_line == line)
            g_ptr_array_add(open, (void *)&all[next++]);
        uint32_t last = next < spans->len ? all[next].span.first_line - 1 : UINT32_MAX;
        for (guint i = 0; i < open->len; i++) {
            const InputSpan *each = open->pdata[i];
            translate(joining, each->input, each->span.sets, ids);
            last = MIN(last, each->span.last_line);
        }
        write_span(out, &previous, line, last, ids);
        for (guint i = open->len; i-- > 0;)
            if (((const InputSpan *)open->pdata[i])->span.last_line == last)
                g_ptr_array_remove_index_fast(open, i);
        line = last + 1;
    }
}

static void add_spans(GArray *all, const GArray *spans, const Input *input) {
    for (guint i = 0; i < spans->len; i++)
        g_array_append_vals(all, &(InputSpan){g_array_index(spans, Span, i), input}, 1);
}

typedef struct {
    Tail tail;
    const Input *input;
} InputTail;

static int compare_tails(const void *first, const void *second) {
    const Tail *a = &((const InputTail *)first)->tail;
    const Tail *b = &((const InputTail *)second)->tail;
    return a->line != b->line ? ORDER(a->line, b->line) : ORDER(a->column, b->column);
}

static GString *encode_tails(Joining *joining, GArray *tails) {
    GString *out = g_string_new(NULL);
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(SetId));
    g_array_sort(tails, compare_tails);
    const InputTail *all = (const InputTail *)tails->data;
    uint32_t previous = 0;
    for (guint i = 0; i < tails->len; i++) {
        translate(joining, all[i].input, all[i].tail.sets, ids);
        if (i + 1 < tails->len && compare_tails(&all[i], &all[i + 1]) == 0)
            continue;
        write_uleb(out, all[i].tail.line - previous);
        write_uleb(out, all[i].tail.column);
        write_sets(out, ids);
        g_array_set_size(ids, 0);
        previous = all[i].tail.line;
    }
    return out;
}

static void add_source(Joining *joining, const char *path) {
    g_autoptr(GPtrArray) sources =
        g_ptr_array_new_with_free_func((GDestroyNotify)indexed_source_free);
    g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(InputSpan));
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(InputSpan));
    g_autoptr(GArray) tails = g_array_new(FALSE, FALSE, sizeof(InputTail));
    bool has_tails = true;
    for (guint i = 0; i < joining->inputs->len; i++) {
        const Input *input = &g_array_index(joining->inputs, Input, i);
        uint32_t number;
        if (!index_find_source(input->index, path, &number))
            continue;
        IndexedSource *source = index_source(input->index, number);
        g_ptr_array_add(sources, source);
        add_spans(functions, source->functions, input);
        add_spans(lines, source->lines, input);
        for (guint j = 0; j < source->tails->len; j++)
            g_array_append_vals(tails, &(InputTail){g_array_index(source->tails, Tail, j), input},
                                1);
        has_tails &= index_has_tails(input->index);
    }
    g_array_sort(functions, compare_spans);
    g_array_sort(lines, compare_spans);
    GString *table = g_string_new(NULL);
    write_functions(joining, functions, table);
    write_lines(joining, lines, table);
    index_writer_add_table(joining->writer, path, table,
                           has_tails ? encode_tails(joining, tails) : NULL);
}

/* ---- The whole ---- */

static bool write_joined(Joining *joining, bool may_be_narrowed, GError **error) {
    IndexScope scope = {.complete = true};
    g_autoptr(GHashTable) paths = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < joining->inputs->len; i++) {
        joining->current = &g_array_index(joining->inputs, Input, i);
        TestIndex *index = joining->current->index;
        index_each_function(index, add_function, joining);
        for (guint j = 0; j < index_paths(index)->len; j++)
            if (g_hash_table_add(paths, index_paths(index)->pdata[j]))
                add_source(joining, index_paths(index)->pdata[j]);
        scope.complete &= index_scope(index).complete;
        scope.narrowed |= index_scope(index).narrowed && may_be_narrowed;
        scope.lacks_lines |= index_scope(index).lacks_lines;
    }
    for (guint i = 0; i < joining->inputs->len; i++)
        if (!index_check(g_array_index(joining->inputs, Input, i).index, error))
            return false;
    return index_writer_finish(joining->writer, (const IndexedTest *)joining->tests->data, scope,
                               error);
}

TestIndex *index_join(const GPtrArray *indexes, bool may_be_narrowed, const char *name,
                      GError **error) {
    char *content = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&content, &size);
    if (!out) {
        fail_errno(error, "cannot join the indexes of %s", name);
        return NULL;
    }
    g_autoptr(GArray) tests = unite_tests(indexes);
    g_autoptr(GArray) inputs = g_array_new(FALSE, FALSE, sizeof(Input));
    g_array_set_clear_func(inputs, input_clear);
    for (guint i = 0; i < indexes->len; i++) {
        Input input = input_of(indexes->pdata[i], tests);
        g_array_append_val(inputs, input);
    }
    g_autoptr(GStringChunk) names = g_string_chunk_new(1 << 20);
    g_autoptr(IndexWriter) writer = index_writer_new(out, tests->len);
    bool written =
        write_joined(&(Joining){inputs, tests, writer, names, NULL}, may_be_narrowed, error);
    fclose(out);
    g_autoptr(GBytes) file = g_bytes_new_with_free_func(content, size, free, content);
    return written ? index_new(file, name, error) : NULL;
}
