#include "coverage/index/line_table.h"

#include "shared/base/order.h"
#include "shared/base/writer.h"
#include "shared/profile/format.h"

static uint64_t start_of(const ReachedArea *area) {
    return (uint64_t)area->first_line << 32 | area->first_column;
}

static uint64_t end_of(const ReachedArea *area) {
    return (uint64_t)area->last_line << 32 | area->end_column;
}

/* Functions first. Then by start, an outer area before those within it. */
static int compare_areas(const void *first, const void *second) {
    const ReachedArea *a = first;
    const ReachedArea *b = second;
    int order = ORDER(b->kind == AREA_FUNCTION, a->kind == AREA_FUNCTION);
    order = order ? order : ORDER(start_of(a), start_of(b));
    order = order ? order : ORDER(end_of(b), end_of(a));
    order = order ? order : ORDER(a->kind, b->kind);
    return order ? order : ORDER(a->set, b->set);
}

void line_table_tidy(GArray *areas) {
    g_array_sort(areas, compare_areas);
    ReachedArea *all = (ReachedArea *)areas->data;
    guint kept = 0;
    for (guint i = 0; i < areas->len; i++)
        if (kept == 0 || compare_areas(&all[kept - 1], &all[i]) != 0)
            all[kept++] = all[i];
    g_array_set_size(areas, kept);
}

void write_sets(GString *out, GArray *sets) {
    g_array_sort(sets, compare_u64);
    SetId *all = (SetId *)sets->data;
    guint kept = 0;
    for (guint i = 0; i < sets->len; i++)
        if (all[i] != (kept ? all[kept - 1] : 0))
            all[kept++] = all[i];
    write_uleb(out, kept);
    for (guint i = 0; i < kept; i++)
        write_uleb(out, all[i]);
}

/* The areas with one extent: the instances of a template, or the uses of a macro. */
typedef struct {
    const ReachedArea *first;
    const ReachedArea *end;
} Group;

static Group group_at(const ReachedArea *first, const ReachedArea *limit) {
    const ReachedArea *end = first;
    while (end < limit && start_of(end) == start_of(first) && end_of(end) == end_of(first))
        end++;
    return (Group){first, end};
}

/* Spans being written. One is held back, so that the next can extend it. */
typedef struct {
    GString *out;
    GArray *sets; /* of the span to come */
    uint32_t written_line;
    uint32_t count;
    uint32_t first_line;
    uint32_t last_line;
    GString *held; /* its sets; empty if there is none */
    GString *next;
} Spans;

static void add_sets(Spans *spans, Group group) {
    for (const ReachedArea *area = group.first; area < group.end; area++)
        if (area->kind == group.first->kind)
            g_array_append_val(spans->sets, area->set);
}

static void flush_span(Spans *spans) {
    if (spans->held->len == 0)
        return;
    write_uleb(spans->out, spans->first_line - spans->written_line);
    write_uleb(spans->out, spans->last_line - spans->first_line);
    write_bytes(spans->out, bytes_written(spans->held));
    spans->written_line = spans->first_line;
    spans->count++;
    g_string_truncate(spans->held, 0);
}

static void add_span(Spans *spans, uint32_t first_line, uint32_t last_line) {
    write_sets(g_string_truncate(spans->next, 0), spans->sets);
    g_array_set_size(spans->sets, 0);
    if (spans->last_line + 1 != first_line || !g_string_equal(spans->held, spans->next)) {
        flush_span(spans);
        write_bytes(spans->held, bytes_written(spans->next));
        spans->first_line = first_line;
    }
    spans->last_line = last_line;
}

/* The innermost of the areas that began on earlier lines and run into this one, or NULL. */
static const Group *running_into(GArray *open, uint64_t line) {
    while (open->len > 0 && g_array_index(open, Group, open->len - 1).first->last_line < line)
        g_array_set_size(open, open->len - 1);
    return open->len > 0 ? &g_array_index(open, Group, open->len - 1) : NULL;
}

/* Lines on which no area begins. */
static void add_quiet_lines(Spans *spans, GArray *open, uint64_t line, uint64_t end) {
    for (const Group *group; line < end && (group = running_into(open, line));) {
        uint64_t last = MIN(group->first->last_line, end - 1);
        if (group->first->kind != AREA_SKIPPED) {
            add_sets(spans, *group);
            add_span(spans, (uint32_t)line, (uint32_t)last);
        }
        line = last + 1;
    }
}

static bool is_empty(const ReachedArea *area) {
    return start_of(area) == end_of(area);
}

/* Returns the group whose counts show where this one begins. An empty one, which a system header's
 * macro leaves, shows those of its surroundings; as the file's last, it shows none. */
static Group begin_group(GArray *open, Group group) {
    while (open->len > 0 &&
           end_of(g_array_index(open, Group, open->len - 1).first) <= start_of(group.first))
        g_array_set_size(open, open->len - 1);
    if (!is_empty(group.first))
        g_array_append_val(open, group);
    return open->len > 0 ? g_array_index(open, Group, open->len - 1) : group;
}

/* The line on which `area` begins. Returns the first area of a later line. */
static const ReachedArea *add_busy_line(Spans *spans, GArray *open, const ReachedArea *area,
                                        const ReachedArea *limit) {
    uint32_t line = area->first_line;
    const Group *outer = running_into(open, line);
    bool has_code = outer && outer->first->kind != AREA_SKIPPED;
    bool at_front = !outer || end_of(outer->first) > start_of(area);
    if (has_code)
        add_sets(spans, *outer);
    while (area < limit && area->first_line == line) {
        Group group = group_at(area, limit);
        Group shown = begin_group(open, group);
        area = group.end;
        if (area < limit && start_of(area) == start_of(group.first) && !is_empty(area))
            continue; /* only the innermost of those that begin at one place shows */
        bool is_skipped = group.first->kind == AREA_SKIPPED || shown.first->kind == AREA_SKIPPED ||
                          (area == limit && is_empty(group.first));
        if (group.first->kind != AREA_GAP && !is_skipped) {
            add_sets(spans, shown);
            has_code = true;
        } else if (group.first->kind != AREA_GAP && at_front) {
            has_code = false;
        }
        at_front = false;
    }
    if (has_code)
        add_span(spans, line, line);
    g_array_set_size(spans->sets, 0);
    return area;
}

GString *line_table_encode(const GArray *areas) {
    g_autoptr(GString) body = g_string_new(NULL);
    g_autoptr(GArray) sets = g_array_new(FALSE, FALSE, sizeof(SetId));
    g_autoptr(GString) held = g_string_new(NULL);
    g_autoptr(GString) next = g_string_new(NULL);
    Spans spans = {.out = body, .sets = sets, .held = held, .next = next};
    const ReachedArea *area = (const ReachedArea *)areas->data;
    const ReachedArea *limit = area + areas->len;
    while (area < limit && area->kind == AREA_FUNCTION) {
        Group group = group_at(area, limit);
        add_sets(&spans, group);
        add_span(&spans, area->first_line, area->last_line);
        flush_span(&spans);
        for (area++; area < group.end && area->kind == AREA_FUNCTION;)
            area++;
    }
    GString *out = g_string_new(NULL);
    write_uleb(out, spans.count);

    spans.written_line = 0;
    g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(Group));
    while (area < limit) {
        uint64_t line = area->first_line;
        area = add_busy_line(&spans, open, area, limit);
        add_quiet_lines(&spans, open, line + 1, area < limit ? area->first_line : UINT64_MAX);
    }
    flush_span(&spans);
    write_bytes(out, bytes_written(body));
    return out;
}

/* ---- Tails ---- */

typedef struct {
    Group group;
    uint32_t hidden_on; /* the last line into which an area within it ran */
} OpenGroup;

static bool is_reached_code(Group group) {
    for (const ReachedArea *area = group.first; area < group.end; area++)
        if (area->kind <= AREA_EXPANSION && area->set != 0)
            return true;
    return false;
}

/* Closes the groups that end by `place`, where the next one begins. */
static void add_tails(Spans *spans, GArray *open, uint64_t place) {
    while (open->len > 1) {
        OpenGroup *outer = &g_array_index(open, OpenGroup, open->len - 2);
        const ReachedArea *inner = outer[1].group.first;
        if (end_of(inner) > place)
            return;
        if (inner->first_line < inner->last_line)
            outer->hidden_on = inner->last_line;
        if (outer->hidden_on == inner->last_line && end_of(inner) < place &&
            end_of(inner) < end_of(outer->group.first) && is_reached_code(outer->group)) {
            uint32_t line = MAX(inner->last_line, spans->written_line);
            write_uleb(spans->out, line - spans->written_line);
            write_uleb(spans->out, inner->end_column);
            add_sets(spans, outer->group);
            write_sets(spans->out, spans->sets);
            g_array_set_size(spans->sets, 0);
            spans->written_line = line;
        }
        g_array_set_size(open, open->len - 1);
    }
    if (open->len > 0 && end_of(g_array_index(open, OpenGroup, 0).group.first) <= place)
        g_array_set_size(open, 0);
}

GString *line_table_encode_tails(const GArray *areas) {
    g_autoptr(GArray) sets = g_array_new(FALSE, FALSE, sizeof(SetId));
    g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(OpenGroup));
    Spans spans = {.out = g_string_new(NULL), .sets = sets};
    const ReachedArea *area = (const ReachedArea *)areas->data;
    for (const ReachedArea *limit = area + areas->len; area < limit;) {
        if (area->kind == AREA_FUNCTION || is_empty(area)) {
            area++;
            continue;
        }
        OpenGroup next = {group_at(area, limit), 0};
        add_tails(&spans, open, start_of(area));
        g_array_append_val(open, next);
        area = next.group.end;
    }
    add_tails(&spans, open, UINT64_MAX);
    return spans.out;
}
