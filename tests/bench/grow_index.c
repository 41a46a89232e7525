/* usage: grow_index IN OUT TESTS
 * Writes an index of that many tests with the functions and lines of a real one. Each new test
 * reaches what two real ones do, picked at random, so that neighbours have nothing in common and
 * the sets are as large as they get. */
#include "coverage/index/hit_set.h"
#include "coverage/index/index.h"
#include "coverage/index/index_writer.h"
#include "shared/base/error.h"
#include "shared/os/files.h"
#include "tests/unit/complain.h"

#include <stdlib.h>

typedef struct {
    TestIndex *real;
    ProbeMap *probe_map;
    GArray *names;       /* of Bytes */
    GHashTable *numbers; /* a SetList to 1 + its probe */
    GPtrArray *tests;    /* of each probe, a TestSet of the real tests */
} Model;

static uint32_t probe_of(Model *model, SetList sets) {
    g_autoptr(GBytes) key = g_bytes_new(sets.data, sets.size);
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(model->numbers, key));
    if (number == 0) {
        g_auto(Gathering) gathering = index_gathering(model->real);
        index_gather(model->real, sets, &gathering);
        g_ptr_array_add(model->tests, g_steal_pointer(&gathering.tests));
        number = ++model->probe_map->probes;
        g_hash_table_insert(model->numbers, g_steal_pointer(&key), GUINT_TO_POINTER(number));
    }
    return number - 1;
}

static void model_function(const char *name, SetList sets, void *context) {
    Model *model = context;
    uint32_t probe = probe_of(model, sets);
    Bytes copy = {(const uint8_t *)g_intern_string(name), strlen(name)};
    g_array_append_val(model->probe_map->first_probes, probe);
    g_array_append_val(model->names, copy);
}

static void model_spans(Model *model, uint32_t file, const GArray *spans, AreaKind kind) {
    for (guint i = 0; i < spans->len; i++) {
        Span span = g_array_index(spans, Span, i);
        Area area = {file, kind, span.first_line, 1, span.last_line, 2, probe_of(model, span.sets)};
        g_array_append_val(model->probe_map->areas, area);
    }
}

static void model_sources(Model *model) {
    const GPtrArray *paths = index_paths(model->real);
    for (uint32_t file = 0; file < paths->len; file++) {
        g_autoptr(IndexedSource) source = index_source(model->real, file);
        g_ptr_array_add(model->probe_map->files, g_strdup(paths->pdata[file]));
        model_spans(model, file, source->functions, AREA_FUNCTION);
        model_spans(model, file, source->lines, AREA_CODE);
    }
}

/* A row of hit_set_size bytes for each real test. */
static uint8_t *real_hit_sets(const Model *model) {
    size_t size = hit_set_size(model->probe_map->probes);
    uint8_t *rows = g_malloc0_n(index_test_count(model->real), size);
    for (uint32_t probe = 0; probe < model->probe_map->probes; probe++)
        for (uint32_t test = 0; test < index_test_count(model->real); test++)
            if (test_set_has(model->tests->pdata[probe], test))
                rows[(test * size) + (probe / 8)] |= 1 << (probe % 8);
    return rows;
}

static bool write_grown(const Model *model, uint32_t count, FILE *out, GError **error) {
    size_t size = hit_set_size(model->probe_map->probes);
    g_autofree uint8_t *rows = real_hit_sets(model);
    g_autofree uint8_t *bits = g_malloc(size);
    g_autofree IndexedTest *tests = g_new0(IndexedTest, count);
    g_autoptr(ProbeClasses) classes = probe_classes_new(model->probe_map);
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t one = g_rand_int(chance) % index_test_count(model->real);
        uint32_t other = g_rand_int(chance) % index_test_count(model->real);
        for (size_t at = 0; at < size; at++)
            bits[at] = rows[(one * size) + at] | rows[(other * size) + at];
        g_autofree char *name = g_strdup_printf("%08u %s", i, index_tests(model->real)[one].name);
        g_autoptr(GBytes) hit_set = hit_set_encode((Bytes){bits, size});
        tests[i].name = g_intern_string(name);
        probe_classes_add(classes, i, bytes_of(hit_set), &tests[i].breadth);
    }
    g_autoptr(IndexWriter) writer = index_writer_new(out, count);
    index_writer_add(writer, model->probe_map, classes, (const Bytes *)model->names->data);
    return index_writer_finish(writer, tests, (IndexScope){.complete = true}, error);
}

int main(int argc, char **argv) {
    if (argc != 4)
        return EXIT_FAILURE;
    g_autoptr(GError) error = NULL;
    g_autoptr(TestIndex) real = index_open(argv[1], &error);
    g_autoptr(AtomicFile) out = real ? atomic_file_open(argv[2], &error) : NULL;
    if (!out)
        return complain(error);
    g_autoptr(ProbeMap) probe_map = probe_map_new(&(ContentHash){0});
    g_autoptr(GArray) names = g_array_new(FALSE, FALSE, sizeof(Bytes));
    g_autoptr(GHashTable) numbers =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    g_autoptr(GPtrArray) tests = g_ptr_array_new_with_free_func(g_free);
    Model model = {real, probe_map, names, numbers, tests};
    index_each_function(real, model_function, &model);
    model_sources(&model);
    uint32_t count = (uint32_t)strtoul(argv[3], NULL, 10);
    if (!index_check(real, &error) ||
        !write_grown(&model, count, atomic_file_stream(out), &error) ||
        !atomic_file_commit(out, false, &error))
        return complain(error);
    return EXIT_SUCCESS;
}
