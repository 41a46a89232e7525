/* Two saved reports, matched and written out. */
#include "coverage/report/checkouts.h"
#include "coverage/report/report.h"
#include "tests/fuzz/support.h"

static Figures *load(Bytes text) {
    json_auto_t *saved = text.size ? json_loadb((const char *)text.data, text.size, 0, NULL) : NULL;
    Figures *figures = figures_from_json(saved, NULL);
    /* Comparing functions would mostly fuzz libiberty's demangler. */
    for (GTreeNode *node = figures ? g_tree_node_first(figures->files) : NULL; node;
         node = g_tree_node_next(node))
        g_hash_table_remove_all(((FileFigures *)g_tree_node_value(node))->functions);
    return figures;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Bytes first;
    Bytes second;
    fuzz_split((Bytes){data, size}, &first, &second);
    g_autoptr(Figures) before = load(first);
    g_autoptr(Figures) now = load(second);
    if (!before || !now)
        return 0;
    json_auto_t *saved = figures_to_json(now);
    g_autoptr(Figures) again = figures_from_json(saved, NULL);
    Scope scope = {0};
    g_autoptr(JobTests) tests = job_tests_new(NULL, &scope, NULL);
    g_autoptr(Comparison) none =
        comparison_new((ComparedJob){again, tests}, (ComparedJob){now, tests}, true, NULL);
    g_assert_cmpuint(none->files->len, ==, 0);

    g_free(checkouts_align(before, now));
    g_autoptr(Comparison) comparison =
        comparison_new((ComparedJob){before, tests}, (ComparedJob){now, tests}, true, NULL);
    g_autofree char *root = figures_root(now);
    Report report = {
        .now = now, .root = root, .tests = tests, .before = before, .comparison = comparison};
    FILE *out = fopen("/dev/null", "w");
    g_assert(out);
    report_write_text(&report, out);
    report_write_markdown(&report, out, NULL);
    fclose(out);
    return 0;
}
