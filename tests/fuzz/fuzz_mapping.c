/* The two sections of a coverage mapping. */
#include "shared/binary/formula.h"
#include "tests/fuzz/support.h"

static void check_term(const MappedFunction *function, Term term) {
    g_assert_true(term.kind < TERM_DIFFERENCE || term.index < function->expressions->len);
}

/* What readers of a mapping index arrays with. */
static void check_function(const MappedFunction *function, void *unused G_GNUC_UNUSED) {
    for (guint i = 0; i < function->expressions->len; i++) {
        check_term(function, g_array_index(function->expressions, Expression, i).left);
        check_term(function, g_array_index(function->expressions, Expression, i).right);
    }
    for (guint i = 0; i < function->regions->len; i++) {
        const Region *region = &g_array_index(function->regions, Region, i);
        check_term(function, region->count);
        check_term(function, region->false_count);
        g_assert_cmpuint(MAX(region->file, region->expanded_file), <, function->files->len);
        g_assert_cmpuint(region->first_line, <=, region->last_line);
    }
    mapped_function_source(function);
    g_free(mapped_function_counts(function, (Bytes){(const uint8_t *)"two counts, at 8", 16}));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Bytes file_lists;
    Bytes functions;
    fuzz_split((Bytes){data, size}, &file_lists, &functions);
    g_autoptr(CoverageMapping) mapping = coverage_mapping_new(file_lists, functions, NULL);
    if (mapping)
        coverage_mapping_each(mapping, check_function, NULL, NULL);
    return 0;
}
