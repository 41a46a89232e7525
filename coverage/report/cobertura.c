#include "coverage/report/cobertura.h"

#include "coverage/query/function_query.h"
#include "coverage/report/file_detail.h"
#include "shared/profile/names.h"

/* An element's rates come before its content, so the classes are made first. */
typedef struct {
    const char *name; /* from the root */
    char *package;
    GString *content;
    Shares shares; /* lines and branches, each once, as a reader would count them */
} Class;

typedef struct {
    const Figures *figures;
    const char *root;
    Class *classes;
} Export;

/* XML has no way to write two of Unicode's code points. */
static void put_text(GString *out, const char *value) {
    g_autofree char *text = name_text(bytes_of_text(value));
    g_autofree char *escaped = g_markup_escape_text(text, -1);
    g_autoptr(GString) sound = g_string_new(escaped);
    g_string_replace(sound, "\xef\xbf\xbe", "?", 0);
    g_string_replace(sound, "\xef\xbf\xbf", "?", 0);
    g_string_append(out, sound->str);
}

static void put_attribute(GString *out, const char *key, const char *value) {
    g_string_append_printf(out, " %s=\"", key);
    put_text(out, value);
    g_string_append_c(out, '"');
}

static void put_rate(GString *out, const char *key, Share share) {
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(number, sizeof number, "%.4f", share.count ? share_percent(share) / 100 : 1);
    g_string_append_printf(out, " %s=\"%s\"", key, number);
}

static void put_rates(GString *out, const Shares *shares) {
    put_rate(out, "line-rate", shares->of[MEASURE_LINES]);
    put_rate(out, "branch-rate", shares->of[MEASURE_BRANCHES]);
    g_string_append(out, " complexity=\"0\"");
}

/* A method has only its first line, since readers that add up all lines would count twice. */
static void put_methods(GString *out, const GArray *functions) {
    g_string_append(out, "<methods>\n");
    for (guint i = 0; i < functions->len; i++) {
        const SourceFunction *function = &g_array_index(functions, SourceFunction, i);
        g_autofree char *name = function_plain_name(function->name);
        g_string_append(out, "<method");
        put_attribute(out, "name", name);
        put_attribute(out, "signature", function->name);
        put_rates(out, &function->shares);
        g_string_append_printf(
            out, "><lines><line number=\"%u\" hits=\"%" G_GUINT64_FORMAT "\"/></lines></method>\n",
            function->extent.first_line, function->calls);
    }
    g_string_append(out, "</methods>\n");
}

static void put_line(Class *class, uint64_t line, uint64_t count, Share branches) {
    g_string_append_printf(class->content,
                           "<line number=\"%" G_GUINT64_FORMAT "\" hits=\"%" G_GUINT64_FORMAT "\"",
                           line, count);
    if (branches.count > 0)
        g_string_append_printf(class->content,
                               " branch=\"true\" condition-coverage=\"%d%% (%" G_GUINT64_FORMAT
                               "/%" G_GUINT64_FORMAT ")\"",
                               (int)(100 * branches.covered / branches.count), branches.covered,
                               branches.count);
    g_string_append(class->content, "/>\n");
    shares_add(&class->shares,
               &(Shares){.of = {[MEASURE_LINES] = {count > 0, 1}, [MEASURE_BRANCHES] = branches}});
}

static void put_lines(Class *class, const SourceCoverage *coverage) {
    const Point *points = (const Point *)coverage->branches->data;
    guint next = 0;
    g_string_append(class->content, "<lines>\n");
    for (guint i = 0; i < coverage->lines->len; i++) {
        LineRun run = g_array_index(coverage->lines, LineRun, i);
        for (uint64_t line = run.first_line; line <= run.last_line; line++) {
            Share branches = {0};
            for (; next < coverage->branches->len && points[next].extent.first_line <= line;
                 next++) {
                bool is_here = points[next].extent.first_line == line;
                branches.count += is_here;
                branches.covered += is_here && points[next].count > 0;
            }
            put_line(class, line, run.count, branches);
        }
    }
    g_string_append(class->content, "</lines>\n");
}

static bool make_class(FileFigures *file, size_t number, void *context, GError **error) {
    const Export *export = context;
    Class *class = &export->classes[number];
    class->name = path_from(export->root, file->path);
    class->package = g_path_get_dirname(class->name);
    class->content = g_string_new(NULL);
    g_autoptr(SourceCoverage) coverage =
        file_coverage(export->figures, file, SOURCE_LINES | SOURCE_BRANCHES, error);
    if (!coverage)
        return false;
    put_methods(class->content, coverage->functions);
    put_lines(class, coverage);
    return true;
}

static void class_clear(void *class) {
    g_free(((Class *)class)->package);
    g_string_free(((Class *)class)->content, TRUE);
}

static int compare_classes(const void *first, const void *second) {
    const Class *a = first;
    const Class *b = second;
    int order = strcmp(a->package, b->package);
    return order ? order : strcmp(a->name, b->name);
}

static Shares total_of(const Class *classes, guint count) {
    Shares total = {0};
    for (guint i = 0; i < count; i++)
        shares_add(&total, &classes[i].shares);
    return total;
}

static void write_package(const Class *classes, guint count, FILE *out) {
    Shares total = total_of(classes, count);
    g_autoptr(GString) tag = g_string_new("<package");
    put_attribute(tag, "name", classes->package);
    put_rates(tag, &total);
    fprintf(out, "%s>\n<classes>\n", tag->str);
    for (const Class *class = classes; class < classes + count; class ++) {
        g_string_assign(tag, "<class");
        put_attribute(tag, "name", class->name);
        put_attribute(tag, "filename", class->name);
        put_rates(tag, &class->shares);
        fprintf(out, "%s>\n%s</class>\n", tag->str, class->content->str);
    }
    fputs("</classes>\n</package>\n", out);
}

static void write_head(const Shares *total, const char *root, FILE *out) {
    Share lines = total->of[MEASURE_LINES];
    Share branches = total->of[MEASURE_BRANCHES];
    g_autoptr(GString) head = g_string_new("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<coverage");
    put_rates(head, total);
    g_string_append_printf(
        head,
        " lines-covered=\"%" G_GUINT64_FORMAT "\" lines-valid=\"%" G_GUINT64_FORMAT
        "\" branches-covered=\"%" G_GUINT64_FORMAT "\" branches-valid=\"%" G_GUINT64_FORMAT
        "\" version=\"covfarm " COVFARM_VERSION "\" timestamp=\"%" G_GINT64_FORMAT
        "\">\n<sources><source>",
        lines.covered, lines.count, branches.covered, branches.count,
        g_get_real_time() / G_USEC_PER_SEC);
    put_text(head, root);
    fprintf(out, "%s</source></sources>\n<packages>\n", head->str);
}

bool cobertura_write(const Figures *figures, const char *root, FILE *out, GError **error) {
    g_autoptr(GPtrArray) files = figures_list(figures);
    g_autoptr(GArray) list = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(Class)), files->len);
    g_array_set_clear_func(list, class_clear);
    Class *classes = (Class *)list->data;
    if (!files_visit(files, make_class, &(Export){figures, root, classes}, error))
        return false;
    g_array_sort(list, compare_classes);
    Shares total = total_of(classes, list->len);
    write_head(&total, root, out);
    for (guint first = 0, end = 0; first < list->len; first = end) {
        while (end < list->len && g_str_equal(classes[end].package, classes[first].package))
            end++;
        write_package(&classes[first], end - first, out);
    }
    fputs("</packages>\n</coverage>\n", out);
    return true;
}
