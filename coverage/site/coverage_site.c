#include "coverage/report/file_detail.h"
#include "coverage/site/documents.h"
#include "shared/base/writer.h"

#include <libdeflate.h>

enum {
    ZLIB_LEVEL = 1 /* packing is the largest part of the time that a site takes */
};

static void add_paths(GHashTable *paths, const GArray *places) {
    for (guint i = 0; i < places->len; i++)
        g_hash_table_add(paths, (char *)g_array_index(places, Place, i).path);
}

CoverageSite *coverage_site_new(const SiteSubject *subject) {
    CoverageSite *site = g_new(CoverageSite, 1);
    *site = (CoverageSite){.subject = *subject,
                           .files = figures_list(subject->now),
                           .changed_paths = g_hash_table_new(g_str_hash, g_str_equal)};
    site->memos = g_new0(FileMemo, site->files->len);
    if (subject->comparison) {
        add_paths(site->changed_paths, subject->comparison->lost);
        add_paths(site->changed_paths, subject->comparison->untested);
    }
    return site;
}

void coverage_site_free(CoverageSite *site) {
    if (!site)
        return;
    for (FileMemo *memo = site->memos; memo < site->memos + site->files->len; memo++) {
        if (memo->function_rows)
            g_string_free(memo->function_rows, TRUE);
        g_clear_pointer(&memo->reach, g_array_unref);
    }
    g_free(site->memos);
    g_ptr_array_unref(site->files);
    g_hash_table_unref(site->changed_paths);
    g_clear_pointer(&site->macro_files, g_hash_table_unref);
    g_free(site);
}

/* ---- Which documents there are ---- */

static bool has_reach(const CoverageSite *site, guint number G_GNUC_UNUSED) {
    return job_tests_index(site->subject.tests) != NULL;
}

static bool has_patch(const CoverageSite *site, guint number G_GNUC_UNUSED) {
    return site->subject.patch || site->subject.comparison;
}

static bool has_comparison(const CoverageSite *site, guint number G_GNUC_UNUSED) {
    return site->subject.comparison != NULL;
}

static bool has_changes(const CoverageSite *site, guint number) {
    return g_hash_table_contains(site->changed_paths,
                                 ((const FileFigures *)site->files->pdata[number])->path);
}

typedef enum {
    ONE_IN_ALL,
    ONE_FOR_EACH_FILE,
    ONE_FOR_SOME_TESTS,
} Numbering;

typedef struct {
    const char *name; /* with the slash, if a number follows */
    Numbering numbering;
    DocumentMaker *make;                                    /* NULL for the text of a source */
    bool (*exists)(const CoverageSite *site, guint number); /* NULL if it always does */
} Kind;

#define TEXTS "texts/"

static const Kind kinds[] = {
    {"files/", ONE_FOR_EACH_FILE, file_document, NULL},
    {TEXTS, ONE_FOR_EACH_FILE, NULL, NULL},
    {"line-tests/", ONE_FOR_EACH_FILE, line_tests_document, has_reach},
    {"changes/", ONE_FOR_EACH_FILE, changes_document, has_changes},
    {"functions", ONE_IN_ALL, functions_document, NULL},
    {"index", ONE_IN_ALL, index_document, NULL},
    {"tests", ONE_IN_ALL, tests_document, NULL},
    {"reach-totals", ONE_IN_ALL, reach_totals_document, has_reach},
    {"reach/", ONE_FOR_SOME_TESTS, reach_document, has_reach},
    {"patch", ONE_IN_ALL, patch_document, has_patch},
    {"comparison", ONE_IN_ALL, comparison_document, has_comparison},
};

static bool kind_has(const CoverageSite *site, const Kind *kind, guint number) {
    const TestIndex *index = job_tests_index(site->subject.tests);
    bool in_range = kind->numbering == ONE_IN_ALL ? number == 0 : number < site->files->len;
    if (kind->numbering == ONE_FOR_SOME_TESTS)
        in_range = index && (uint64_t)number * TESTS_IN_REACH_DOCUMENT < index_test_count(index);
    return in_range && (!kind->exists || kind->exists(site, number));
}

static void add_name(GPtrArray *names, const Kind *kind, guint number) {
    g_ptr_array_add(names, kind->numbering == ONE_IN_ALL
                               ? g_strdup(kind->name)
                               : g_strdup_printf("%s%u", kind->name, number));
}

static uint64_t size_of_file(const CoverageSite *site, const void *number) {
    const FileFigures *file = site->files->pdata[*(const guint *)number];
    return file->shares.of[MEASURE_LINES].count;
}

static int compare_sizes(const void *a, const void *b, void *site) {
    return ORDER(size_of_file(site, b), size_of_file(site, a));
}

GPtrArray *coverage_site_names(const CoverageSite *site, int round) {
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint i = 0; round == 0 && i < site->files->len; i++)
        g_array_append_val(numbers, i);
    g_array_sort_with_data(numbers, compare_sizes, (void *)site);
    for (const Kind *kind = kinds; kind < kinds + G_N_ELEMENTS(kinds); kind++) {
        if (kind->numbering != ONE_FOR_EACH_FILE) {
            for (guint i = 0; round == 1 && kind_has(site, kind, i); i++)
                add_name(names, kind, i);
            continue;
        }
        for (guint i = 0; i < numbers->len; i++)
            if (kind_has(site, kind, g_array_index(numbers, guint, i)))
                add_name(names, kind, g_array_index(numbers, guint, i));
    }
    return names;
}

static const Kind *find_kind(const CoverageSite *site, const char *name, guint *number) {
    for (const Kind *kind = kinds; kind < kinds + G_N_ELEMENTS(kinds); kind++) {
        guint64 parsed = 0;
        bool fits = kind->numbering == ONE_IN_ALL
                        ? g_str_equal(name, kind->name)
                        : g_str_has_prefix(name, kind->name) &&
                              g_ascii_string_to_unsigned(name + strlen(kind->name), 10, 0,
                                                         G_MAXUINT, &parsed, NULL);
        *number = (guint)parsed;
        if (fits && kind_has(site, kind, *number))
            return kind;
    }
    return NULL;
}

bool document_is_json(const char *name) {
    return !g_str_has_prefix(name, TEXTS);
}

/* ---- Making one ---- */

static GBytes *pack(Bytes plain) {
    struct libdeflate_compressor *packer = libdeflate_alloc_compressor(ZLIB_LEVEL);
    if (!packer)
        g_error("out of memory");
    size_t capacity = libdeflate_zlib_compress_bound(packer, plain.size);
    uint8_t *packed = g_malloc(capacity);
    size_t size = libdeflate_zlib_compress(packer, plain.size ? plain.data : (const uint8_t *)"",
                                           plain.size, packed, capacity);
    libdeflate_free_compressor(packer);
    return g_bytes_new_take(g_realloc(packed, size), size);
}

/* A text that is not known is empty. The bundle's own zlib stream serves, once it is checked. */
static GBytes *text_document(const CoverageSite *site, guint number, DocumentForm form,
                             GError **error) {
    const Figures *figures = site->subject.now;
    const FileFigures *file = site->files->pdata[number];
    g_autoptr(GBytes) text = NULL;
    if (!file_text(figures, file, &text, error))
        return NULL;
    if (!text)
        text = g_bytes_new(NULL, 0);
    if (form == DOCUMENT_PLAIN)
        return g_steal_pointer(&text);
    const Block *block = block_set_find(figures->bundle->blocks, &file->stored->text);
    return block && block->size != g_bytes_get_size(block->packed) ? g_bytes_ref(block->packed)
                                                                   : pack(bytes_of(text));
}

GBytes *coverage_site_document(CoverageSite *site, const char *name, DocumentForm form,
                               GError **error) {
    guint number;
    const Kind *kind = find_kind(site, name, &number);
    if (!kind) {
        fail(error, ERROR_INVALID, "the coverage of %s has no document '%s'",
             site->subject.now->bundle->name, name);
        return NULL;
    }
    if (!kind->make)
        return text_document(site, number, form, error);
    g_autoptr(GString) out = g_string_new(NULL);
    if (!kind->make(site, number, out, error))
        return NULL;
    return form == DOCUMENT_ZLIB ? pack(bytes_written(out))
                                 : g_string_free_to_bytes(g_steal_pointer(&out));
}
