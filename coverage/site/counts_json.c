#include "coverage/site/counts_json.h"

#include "coverage/site/json_writer.h"

/* ---- What did not run of the lines that did ---- */

/* Each region of the file's own text, tidy. The use of a macro is one region. */
static GArray *regions_of(const SourceCoverage *coverage, const GArray *parts) {
    GArray *regions = g_array_sized_new(FALSE, FALSE, sizeof(Stretch), coverage->regions->len);
    for (guint i = 0; i < coverage->regions->len; i++) {
        const Point *point = &g_array_index(coverage->regions, Point, i);
        g_array_append_val(regions, ((Stretch){.extent = point->extent, .count = point->count}));
    }
    for (guint i = 0; parts && i < parts->len; i++) {
        const GArray *macros = g_array_index(parts, SourcePart, i).macros;
        for (guint k = 0; k < macros->len; k++) {
            const Stretch *macro = &g_array_index(macros, Stretch, k);
            if (macro->kind == REGION_CODE || macro->kind == REGION_EXPANSION)
                g_array_append_val(regions,
                                   ((Stretch){.extent = macro->extent, .count = macro->count}));
        }
    }
    stretches_tidy(regions);
    return regions;
}

static bool line_ran(const GArray *lines, uint32_t line) {
    const LineRun *run = lines_find(lines, line);
    return run && run->count > 0;
}

/* `from` and `to` are as from extent_start. A line wholly between them has the count 0 already. */
static void put_missed_span(GString *out, const GArray *lines, uint64_t from, uint64_t to) {
    uint32_t first = from >> 32;
    uint32_t last = to >> 32;
    if (line_ran(lines, first))
        PUT_ROW(out, first, (uint32_t)from, first == last ? (uint32_t)to : 0);
    if (last > first && line_ran(lines, last))
        PUT_ROW(out, last, 1, (uint32_t)to);
}

/* A sweep through the file, in which the innermost open region decides. */
static void put_missed(GString *out, const GArray *regions, const GArray *lines) {
    const Stretch *all = (const Stretch *)regions->data;
    g_autofree const Stretch **open = g_new(const Stretch *, regions->len);
    guint depth = 0;
    uint64_t place = 0;
    for (guint i = 0; i <= regions->len; i++) {
        uint64_t next = i < regions->len ? extent_start(&all[i].extent) : UINT64_MAX;
        while (depth > 0 && place < next) {
            const Stretch *inner = open[depth - 1];
            uint64_t end = MIN(extent_end(&inner->extent), next);
            if (inner->count == 0 && place < end)
                put_missed_span(out, lines, place, end);
            place = MAX(place, end);
            depth -= extent_end(&inner->extent) <= next;
        }
        place = next;
        if (i < regions->len)
            open[depth++] = &all[i];
    }
}

/* ---- Branches and conditions ---- */

static void put_outcome(GString *out, const Point *outcome) {
    if (outcome)
        put_number(out, outcome->count);
    else
        put_value(out, json_null());
}

static void put_branches(GString *out, const GArray *branches) {
    const Point *all = (const Point *)branches->data;
    for (guint i = 0; i < branches->len; i++) {
        const Point *point = &all[i];
        const Point *otherwise = point->outcome ? NULL : point;
        if (i + 1 < branches->len && points_are_one_condition(point, point + 1))
            otherwise = &all[++i];
        const uint32_t place[] = {EXTENT_NUMBERS(point->extent)};
        put_open(out, '[');
        for (size_t k = 0; k < G_N_ELEMENTS(place); k++)
            put_number(out, place[k]);
        put_outcome(out, point->outcome ? point : NULL);
        put_outcome(out, otherwise);
        put_number(out, point->macro_key != 0);
        put_close(out, ']');
    }
}

void put_counts(GString *out, const SourceCoverage *coverage, const GArray *parts) {
    put_list(out, "lines");
    for (guint i = 0; i < coverage->lines->len; i++) {
        const LineRun *run = &g_array_index(coverage->lines, LineRun, i);
        PUT_ROW(out, run->first_line, run->last_line, run->count);
    }
    put_close(out, ']');

    put_list(out, "missed");
    g_autoptr(GArray) regions = regions_of(coverage, parts);
    put_missed(out, regions, coverage->lines);
    put_close(out, ']');

    put_list(out, "branches");
    put_branches(out, coverage->branches);
    put_close(out, ']');

    put_list(out, "conditions");
    for (guint i = 0; i < coverage->conditions->len; i++) {
        const Point *point = &g_array_index(coverage->conditions, Point, i);
        PUT_ROW(out, EXTENT_NUMBERS(point->extent), point->count != 0, point->macro_key != 0);
    }
    put_close(out, ']');
}
