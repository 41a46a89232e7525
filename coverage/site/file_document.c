/* The document of one file's counts, and the list of all files' functions. */
#include "coverage/bundle/file_parts.h"
#include "coverage/query/function_query.h"
#include "coverage/report/file_detail.h"
#include "coverage/site/counts_json.h"
#include "coverage/site/macro_uses.h"

/* A container's method has thousands of instances in a compiler, with names of many kilobytes. */
enum {
    MOST_INSTANCES = 20,
    LONGEST_NAME = 400, /* bytes */
};

/* ---- Names ---- */

/* "f<int, g<char> >()" becomes "f<…>()". Brackets that follow no name stay, as in "operator<" and
 * in Rust's "<T as Trait>::f". */
static void drop_template_arguments(GString *name) {
    for (size_t start = 1; start < name->len; start++) {
        char before = name->str[start - 1];
        bool is_operator = start >= strlen("operator") &&
                           g_str_has_prefix(name->str + start - strlen("operator"), "operator");
        if (name->str[start] != '<' || is_operator || (!g_ascii_isalnum(before) && before != '_'))
            continue;
        size_t end = start + 1;
        int depth = 1;
        for (; depth > 0 && end < name->len; end++)
            depth += (name->str[end] == '<') - (name->str[end] == '>' && name->str[end - 1] != '-');
        if (depth > 0)
            return;
        g_string_erase(name, (gssize)start + 1, (gssize)(end - start - 2));
        g_string_insert(name, (gssize)start + 1, "…");
    }
}

static void put_name(GString *out, const char *profile_name, bool stands_for_several) {
    g_autofree char *plain = function_plain_name(profile_name);
    g_autoptr(GString) name = g_string_new(plain);
    if (stands_for_several)
        drop_template_arguments(name);
    if (name->len > LONGEST_NAME) {
        const char *end = g_utf8_find_prev_char(name->str, name->str + LONGEST_NAME);
        g_string_append(g_string_truncate(name, end ? (size_t)(end - name->str) : 0), "…");
    }
    put_text(out, name->str);
}

/* ---- Functions ---- */

/* The instances that begin at one place. Their lines are the best of any, as in the totals. */
typedef struct {
    const SourceFunction *first;
    guint count;
    guint run;
    uint64_t calls;
    Share lines;
    const SourceFunction *briefest; /* whose name is the quickest to demangle */
} Instances;

static Instances instances_from(const GArray *functions, guint first) {
    const SourceFunction *all = (const SourceFunction *)functions->data;
    Instances found = {.first = &all[first], .briefest = &all[first]};
    for (guint i = first; i < functions->len && functions_are_instances(found.first, &all[i]);
         i++) {
        Share lines = all[i].shares.of[MEASURE_LINES];
        found.count++;
        found.run += all[i].calls > 0;
        found.calls += all[i].calls;
        found.lines.covered = MAX(found.lines.covered, lines.covered);
        found.lines.count = MAX(found.lines.count, lines.count);
        if (i > first && strlen(all[i].name) < strlen(found.briefest->name))
            found.briefest = &all[i];
    }
    return found;
}

static const GString *function_rows(FileMemo *memo, const GArray *functions) {
    if (!g_once_init_enter(&memo->function_rows))
        return memo->function_rows;
    GString *out = g_string_new(NULL);
    for (guint i = 0; i < functions->len;) {
        Instances found = instances_from(functions, i);
        const Extent *extent = &found.first->extent;
        const uint64_t numbers[] = {
            extent->first_line, extent->last_line, found.calls, found.lines.covered,
            found.lines.count,  found.count,       found.run};
        put_open(out, '[');
        put_name(out, found.briefest->name, found.count > 1);
        for (size_t k = 0; k < G_N_ELEMENTS(numbers); k++)
            put_number(out, numbers[k]);
        put_close(out, ']');
        i += found.count;
    }
    g_once_init_leave(&memo->function_rows, out);
    return out;
}

static int compare_instances(const void *first, const void *second) {
    const SourceFunction *a = *(const SourceFunction *const *)first;
    const SourceFunction *b = *(const SourceFunction *const *)second;
    return ORDER(b->calls, a->calls);
}

static void put_instance(GString *out, FileParts *parts, const SourceFunction *function) {
    Share lines = function->shares.of[MEASURE_LINES];
    put_open(out, '{');
    put_key(out, "name");
    put_name(out, function->name, false);
    put_key(out, "calls");
    put_number(out, function->calls);
    put_key(out, "share");
    PUT_ROW(out, lines.covered, lines.count);
    g_autoptr(SourceCoverage) own =
        function->calls ? file_parts_cover_one(parts, function->name_hash,
                                               SOURCE_EVERYTHING | SOURCE_WITHOUT_SHARES)
                        : NULL;
    if (own)
        put_counts(out, own, NULL);
    put_close(out, '}');
}

/* One list for each row of function_rows, with the instances that ran most often. It is empty where
 * there is only one instance, or where none ran. */
static void put_instances(GString *out, FileParts *parts, const GArray *functions) {
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    put_list(out, "instances");
    for (guint i = 0; i < functions->len;) {
        Instances found = instances_from(functions, i);
        g_ptr_array_set_size(sorted, 0);
        for (guint k = 0; found.count > 1 && found.run > 0 && k < found.count; k++)
            g_ptr_array_add(sorted, (void *)&found.first[k]);
        g_ptr_array_sort(sorted, compare_instances);
        put_open(out, '[');
        for (guint k = 0; k < MIN(sorted->len, MOST_INSTANCES); k++)
            put_instance(out, parts, sorted->pdata[k]);
        put_close(out, ']');
        i += found.count;
    }
    put_close(out, ']');
}

/* ---- The documents ---- */

bool file_document(CoverageSite *site, guint number, GString *out, GError **error) {
    const Figures *figures = site->subject.now;
    const FileFigures *file = site->files->pdata[number];
    g_auto(FileParts) parts = {0};
    g_autoptr(MacroUses) uses = macro_uses_new();
    g_autoptr(SourceCoverage) coverage =
        file_parts_read(&parts, figures->bundle, file->stored)
            ? source_coverage_visit(parts.parts, SOURCE_EVERYTHING, macro_uses_add, uses)
            : NULL;
    if (!coverage)
        return fail(error, ERROR_FAILED,
                    "%s is damaged in the coverage of %s; fetch it or make it again",
                    figures->bundle->name, file->path);
    g_autoptr(GBytes) text = NULL;
    if (file->has_exclusions && !file_text(figures, file, &text, error))
        return false;
    if (text)
        exclusions_apply(figures->exclusions, bytes_of(text), coverage);

    put_open(out, '{');
    put_counts(out, coverage, parts.parts);
    put_list(out, "functions");
    put_written(out, function_rows(&site->memos[number], coverage->functions));
    put_close(out, ']');
    put_instances(out, &parts, coverage->functions);
    put_macro_uses(out, site, uses);
    put_close(out, '}');
    return true;
}

static bool list_functions(FileFigures *file, size_t number, void *context, GError **error) {
    CoverageSite *site = context;
    if (g_atomic_pointer_get(&site->memos[number].function_rows))
        return true;
    g_autoptr(SourceCoverage) coverage =
        file_coverage(site->subject.now, file, SOURCE_TOTALS, error);
    return coverage && function_rows(&site->memos[number], coverage->functions);
}

bool functions_document(CoverageSite *site, guint number G_GNUC_UNUSED, GString *out,
                        GError **error) {
    if (!files_visit(site->files, list_functions, site, error))
        return false;
    put_open(out, '{');
    put_list(out, "files");
    for (guint i = 0; i < site->files->len; i++) {
        put_open(out, '[');
        put_written(out, site->memos[i].function_rows);
        put_close(out, ']');
    }
    put_close(out, ']');
    put_close(out, '}');
    return true;
}
