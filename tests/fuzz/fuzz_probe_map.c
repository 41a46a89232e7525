/* A probe map and a hit set, as a worker sends them: the index made of them must read back. */
#include "coverage/index/index.h"
#include "coverage/index/index_writer.h"
#include "tests/fuzz/support.h"

enum {
    MOST_PROBES = 1 << 16, /* to stay within the fuzzer's memory */
    TESTS = 3,
};

static GBytes *write_index(const ProbeMap *probe_map, ProbeClasses *classes) {
    g_autofree Bytes *names = g_new(Bytes, probe_map->first_probes->len);
    for (guint i = 0; i < probe_map->first_probes->len; i++)
        names[i] = (Bytes){(const uint8_t *)"abc", 1 + (i % 3)};
    const IndexedTest tests[TESTS] = {{.name = "a"}, {.name = "b"}, {.name = "c"}};
    char *data = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&data, &size);
    g_autoptr(IndexWriter) writer = index_writer_new(out, TESTS);
    index_writer_add(writer, probe_map, classes, names);
    g_assert_true(index_writer_finish(writer, tests, (IndexScope){0}, NULL));
    fclose(out);
    return g_bytes_new_take(data, size);
}

static void check_lines(TestIndex *index, uint32_t number) {
    g_autoptr(IndexedSource) source = index_source(index, number);
    const Span *spans = (const Span *)source->lines->data;
    for (guint i = 1; i < source->lines->len; i++)
        g_assert_cmpuint(spans[i - 1].last_line, <, spans[i].first_line);
    g_auto(Gathering) reaching = index_gathering(index);
    index_gather_lines(index, source, 0, UINT32_MAX, &reaching);
    g_assert_false(test_set_has(reaching.tests, 0) || test_set_has(reaching.tests, 2));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Bytes hit_set;
    Bytes encoding;
    fuzz_split((Bytes){data, size}, &hit_set, &encoding);
    g_autoptr(ProbeMap) probe_map = probe_map_decode(encoding, NULL);
    if (!probe_map || probe_map->probes > MOST_PROBES)
        return 0;
    g_autoptr(ProbeClasses) classes = probe_classes_new(probe_map);
    uint32_t breadth;
    if (!probe_classes_add(classes, 1, hit_set, &breadth))
        return 0;
    g_autoptr(GBytes) file = write_index(probe_map, classes);
    g_autoptr(TestIndex) index = index_new(file, "index", NULL);
    for (uint32_t i = 0; i < index_paths(index)->len; i++)
        check_lines(index, i);
    g_assert_true(index_check(index, NULL));
    return 0;
}
