/* Two saved reports, matched and written out. */
#include "coverage/report/comparison.h"
#include "coverage/report/report.h"
#include "tests/fuzz/support.h"

static Figures *load(Bytes text) {
    json_auto_t *saved = text.size ? json_loadb((const char *)text.data, text.size, 0, NULL) : NULL;
    return figures_from_json(saved, NULL);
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
    g_autoptr(GArray) none = comparison_of_files(again, now);
    g_assert_cmpuint(none->len, ==, 0);

    g_free(comparison_align(before, now));
    g_autoptr(GArray) files = comparison_of_files(before, now);
    /* Comparing functions would mostly fuzz libiberty's demangler. */
    Report report = {now, before, files, none, .depth = 0};
    FILE *out = fopen("/dev/null", "w");
    report_write(&report, &(Page){out, PAGE_TEXT});
    report_write(&report, &(Page){out, PAGE_MARKDOWN});
    fclose(out);
    return 0;
}
