#include "coverage/report/places.h"

#include "coverage/query/function_query.h"
#include "shared/base/json.h"
#include "shared/base/order.h"

static void place_clear(void *data) {
    Place *place = data;
    g_free(place->function);
    g_clear_pointer(&place->tests, g_ptr_array_unref);
}

GArray *places_new(void) {
    GArray *places = g_array_new(FALSE, FALSE, sizeof(Place));
    g_array_set_clear_func(places, place_clear);
    return places;
}

const SourceFunction *function_around(const GArray *functions, const Extent *extent) {
    const SourceFunction *all = (const SourceFunction *)functions->data;
    uint64_t start = extent_start(extent);
    uint64_t latest = extent->first_column ? start : start | UINT32_MAX;
    guint low = 0;
    for (guint high = functions->len; low < high;) {
        guint middle = low + ((high - low) / 2);
        if (extent_start(&all[middle].extent) <= latest)
            low = middle + 1;
        else
            high = middle;
    }
    while (low > 0 && extent_end(&all[low - 1].extent) <= start)
        low--;
    while (low > 1 && functions_are_instances(&all[low - 2], &all[low - 1]))
        low--;
    return low > 0 ? &all[low - 1] : NULL;
}

static uint64_t start_of(const SourceFunction *function) {
    return function ? extent_start(&function->extent) : 0;
}

Place *places_add(GArray *places, const char *path, const SourceCoverage *coverage, Extent extent) {
    const SourceFunction *function = function_around(coverage->functions, &extent);
    Place place = {.path = path,
                   .first_line = extent.first_line,
                   .last_line = extent.last_line,
                   .column = extent.first_column,
                   .lines = 1,
                   .function = function ? function_plain_name(function->name) : g_strdup(""),
                   .function_start = start_of(function)};
    g_array_append_val(places, place);
    return &g_array_index(places, Place, places->len - 1);
}

static bool is_next_code(const GArray *runs, uint32_t earlier, uint32_t line) {
    const LineRun *from = lines_find(runs, earlier);
    const LineRun *to = lines_find(runs, line);
    return line == earlier + 1 ||
           (from && from + 1 == to && from->last_line == earlier && to->first_line == line);
}

Place *places_add_line(GArray *places, const char *path, const SourceCoverage *coverage,
                       uint32_t line) {
    Extent extent = {.first_line = line, .last_line = line};
    Place *last = places->len ? &g_array_index(places, Place, places->len - 1) : NULL;
    if (!last || last->path != path || !is_next_code(coverage->lines, last->last_line, line) ||
        last->function_start != start_of(function_around(coverage->functions, &extent)))
        return places_add(places, path, coverage, extent);
    last->last_line = line;
    last->lines++;
    return last;
}

void places_take(GArray *places, GArray *more) {
    gsize count;
    g_autofree Place *taken = g_array_steal(more, &count);
    g_array_append_vals(places, taken, (guint)count);
}

static int compare_sizes(const void *first, const void *second) {
    const Place *a = first;
    const Place *b = second;
    int order = ORDER(b->lines, a->lines);
    order = order ? order : strcmp(a->path, b->path);
    return order ? order : ORDER(a->first_line, b->first_line);
}

void places_sort_by_size(GArray *places) {
    g_array_sort(places, compare_sizes);
}

uint64_t places_count_lines(const GArray *places) {
    uint64_t lines = 0;
    for (guint i = 0; i < places->len; i++)
        lines += g_array_index(places, Place, i).lines;
    return lines;
}

json_t *names_to_json(const GPtrArray *names) {
    json_t *list = json_array();
    for (guint i = 0; i < names->len; i++)
        json_array_append_new(list, json_text(names->pdata[i]));
    return list;
}

static json_t *place_to_json(const Place *place) {
    json_t *object = json_pack("{s:o,s:I,s:I,s:I,s:o,s:s*}", "path", json_text(place->path),
                               "first_line", (json_int_t)place->first_line, "last_line",
                               (json_int_t)place->last_line, "lines", (json_int_t)place->lines,
                               "function", json_text(place->function), "remark", place->remark);
    if (place->column)
        json_object_set_new(object, "column", json_integer(place->column));
    if (!place->tests)
        return object;
    json_object_set_new(object, "tests", names_to_json(place->tests));
    json_object_set_new(object, "test_count", json_integer(place->test_count));
    return object;
}

json_t *places_to_json(const GArray *places) {
    json_t *list = json_array();
    for (guint i = 0; i < places->len; i++)
        json_array_append_new(list, place_to_json(&g_array_index(places, Place, i)));
    return list;
}
