#include "coverage/engine/function.h"

#include "coverage/engine/inline_sort.h"
#include "coverage/engine/mcdc.h"
#include "shared/base/order.h"
#include "shared/binary/formula.h"

enum {
    MACRO_DEPTH_LIMIT = 4096
};

/* One of a function's files: its own, or the text of one use of a macro or #include. */
typedef struct {
    guint first_region;
    guint end_region;
    bool is_expanded;
    bool is_walked;
} MappedFile;

Evaluation evaluation_new(void) {
    return (Evaluation){.stretches = g_array_new(FALSE, FALSE, sizeof(Stretch)),
                        .points = g_array_new(FALSE, FALSE, sizeof(Point)),
                        .mapped = mapped_function_new(),
                        .files = g_array_new(FALSE, TRUE, sizeof(MappedFile))};
}

void evaluation_clear(Evaluation *evaluation) {
    g_array_unref(evaluation->stretches);
    g_array_unref(evaluation->points);
    mapped_function_clear(&evaluation->mapped);
    g_free(evaluation->counts);
    g_array_unref(evaluation->files);
}

static Extent extent_of(const Region *region) {
    return (Extent){region->first_line, region->first_column, region->last_line,
                    region->end_column};
}

static uint64_t count_of(const Evaluation *evaluation, guint region, bool outcome) {
    guint regions = evaluation->mapped.regions->len;
    return evaluation->counts ? evaluation->counts[outcome ? region : regions + region] : 0;
}

Stretch evaluation_stretch(const Evaluation *evaluation, guint region, bool is_repeat) {
    const Region *mapped = &g_array_index(evaluation->mapped.regions, Region, region);
    return (Stretch){extent_of(mapped), mapped->kind, is_repeat,
                     count_of(evaluation, region, true)};
}

/* ---- The walk through a function's regions, and into its macros where they are used ---- */

typedef struct {
    const Region *region;
    guint first_condition; /* in the walk's lists */
} OpenDecision;

typedef struct {
    const CountedFunction *function;
    Evaluation *evaluation;
    const Region *regions;
    MappedFile *files;
    Point *points;
    guint point_count;
    uint32_t order;
    bool in_own_file; /* or in a macro that it uses */

    /* These are made at the first decision. A condition may hold a decision of its own. */
    GArray *decisions;
    GPtrArray *conditions;
    GArray *condition_points;
} Walk;

/* The way from the function's own file to one of its other files. */
typedef struct {
    Extent use;
    uint64_t key;
    unsigned depth;
} Way;

static uint64_t mix(uint64_t key, uint64_t more) {
    key = (key ^ more) * UINT64_C(0x9e3779b97f4a7c15);
    return (key ^ key >> 29) | 1;
}

static Point point_at(Walk *walk, const Region *region, const Way *way) {
    Extent extent = extent_of(region);
    if (!way)
        return (Point){.extent = extent, .order = walk->order++};
    return (Point){.extent = way->use,
                   .macro_key = mix(mix(way->key, extent_start(&extent)), extent_end(&extent)),
                   .order = walk->order++};
}

static void add_point(Walk *walk, Point point, Measure measure, uint64_t count) {
    point.measure = (uint8_t)measure;
    point.count = count;
    walk->points[walk->point_count++] = point;
}

static void open_decision(Walk *walk, const Region *region) {
    if (!walk->decisions) {
        walk->decisions = g_array_new(FALSE, FALSE, sizeof(OpenDecision));
        walk->conditions = g_ptr_array_new();
        walk->condition_points = g_array_new(FALSE, FALSE, sizeof(Point));
    }
    g_array_append_vals(walk->decisions, &(OpenDecision){region, walk->conditions->len}, 1);
}

static void add_condition(Walk *walk, const Region *region, Point point) {
    if (!walk->decisions || walk->decisions->len == 0)
        return;
    OpenDecision open = g_array_index(walk->decisions, OpenDecision, walk->decisions->len - 1);
    g_ptr_array_add(walk->conditions, (void *)region);
    g_array_append_val(walk->condition_points, point);
    guint count = walk->conditions->len - open.first_condition;
    if (count != open.region->decision.conditions)
        return;

    const Region *const *conditions =
        (const Region *const *)walk->conditions->pdata + open.first_condition;
    g_autofree bool *shown = g_new(bool, count);
    mcdc_judge(open.region, conditions, walk->function->counts.bitmap,
               walk->function->has_old_bitmap, shown);
    /* llvm-cov counts no decision that lies wholly within a macro. */
    for (guint i = 0; i < count && open.region->file == 0; i++)
        if (conditions[i]->count.kind != TERM_ZERO && conditions[i]->false_count.kind != TERM_ZERO)
            add_point(walk, g_array_index(walk->condition_points, Point, open.first_condition + i),
                      MEASURE_MCDC, shown[i]);
    g_ptr_array_set_size(walk->conditions, (gint)open.first_condition);
    g_array_set_size(walk->condition_points, open.first_condition);
    g_array_set_size(walk->decisions, walk->decisions->len - 1);
}

static void add_branch(Walk *walk, guint number, const Way *way) {
    const Region *region = &walk->regions[number];
    Point point = point_at(walk, region, way);
    if (region->kind == REGION_MCDC_BRANCH)
        add_condition(walk, region, point);
    if (region->false_count.kind != TERM_ZERO)
        add_point(walk, point, MEASURE_BRANCHES, count_of(walk->evaluation, number, false));
    point.outcome = true;
    if (region->count.kind != TERM_ZERO)
        add_point(walk, point, MEASURE_BRANCHES, count_of(walk->evaluation, number, true));
}

static void walk_file(Walk *walk, uint32_t number, const Way *way);

/* The use of a macro counts as the first region of what it expands to. */
static void walk_macro(Walk *walk, guint number, const Way *outer) {
    const Region *region = &walk->regions[number];
    Extent extent = extent_of(region);
    Way way = outer ? *outer : (Way){.use = extent};
    way.key = mix(way.key, extent_start(&extent));
    if (++way.depth <= MACRO_DEPTH_LIMIT)
        walk_file(walk, region->expanded_file, &way);
    const MappedFile *file = &walk->files[region->expanded_file];
    uint64_t *counts = walk->evaluation->counts;
    if (counts && file->first_region < file->end_region)
        counts[number] = counts[file->first_region];
}

static void walk_file(Walk *walk, uint32_t number, const Way *way) {
    MappedFile *file = &walk->files[number];
    if (file->is_walked)
        return;
    file->is_walked = true;
    for (guint i = file->first_region; i < file->end_region; i++) {
        const Region *region = &walk->regions[i];
        if (region->kind == REGION_CODE)
            add_point(walk, point_at(walk, region, way), MEASURE_REGIONS,
                      count_of(walk->evaluation, i, true));
        else if (region->kind == REGION_EXPANSION)
            walk_macro(walk, i, way);
        else if (region->kind == REGION_MCDC_DECISION)
            open_decision(walk, region);
        else if (region->kind >= REGION_BRANCH && walk->in_own_file)
            add_branch(walk, i, way);
    }
}

static void find_points(const CountedFunction *function, Evaluation *evaluation) {
    /* A region gives at most two outcomes and a condition. */
    g_array_set_size(evaluation->points, 3 * evaluation->mapped.regions->len);
    Walk walk = {.function = function,
                 .evaluation = evaluation,
                 .regions = (const Region *)evaluation->mapped.regions->data,
                 .files = (MappedFile *)evaluation->files->data,
                 .points = (Point *)evaluation->points->data,
                 .in_own_file = true};
    walk_file(&walk, 0, NULL);
    /* A file that no use leads to has regions that count, but no branches. */
    walk.in_own_file = false;
    for (uint32_t file = 0; file < evaluation->files->len; file++)
        if (!walk.files[file].is_expanded)
            walk_file(&walk, file, &(Way){.use = evaluation->extent, .key = file});
    g_array_set_size(evaluation->points, walk.point_count);
    if (walk.decisions) {
        g_array_unref(walk.decisions);
        g_ptr_array_unref(walk.conditions);
        g_array_unref(walk.condition_points);
    }
}

static void list_files(Evaluation *evaluation) {
    const GArray *regions = evaluation->mapped.regions;
    g_array_set_size(g_array_set_size(evaluation->files, 0), evaluation->mapped.files->len);
    MappedFile *files = (MappedFile *)evaluation->files->data;
    for (guint i = 0; i < regions->len; i++) {
        const Region *region = &g_array_index(regions, Region, i);
        if (files[region->file].end_region == 0)
            files[region->file].first_region = i;
        files[region->file].end_region = i + 1;
        if (region->kind == REGION_EXPANSION)
            files[region->expanded_file].is_expanded = true;
    }
}

/* The first region that is no branch or decision; there may be none. */
static guint first_stretch(const GArray *regions) {
    guint region = 0;
    while (region < regions->len && g_array_index(regions, Region, region).kind > REGION_GAP)
        region++;
    return region;
}

bool function_evaluate(const CountedFunction *function, Evaluation *evaluation) {
    MappedFunction *mapped = &evaluation->mapped;
    bool has_run = function->counts.counters.size > 0;
    if (!mapped_function_decode(mapped, function->file_count, function->body, has_run))
        return false;
    g_array_set_size(evaluation->stretches, 0);
    if (function->file_count == 0)
        return true;
    list_files(evaluation);
    MappedFile own = g_array_index(evaluation->files, MappedFile, 0);
    guint first = first_stretch(mapped->regions);
    if (first >= own.end_region)
        return true;

    g_clear_pointer(&evaluation->counts, g_free);
    if (has_run)
        evaluation->counts = mapped_function_counts(mapped, function->counts.counters);
    evaluation->extent = extent_of(&g_array_index(mapped->regions, Region, first));
    find_points(function, evaluation);
    evaluation->calls = count_of(evaluation, first, true);

    g_array_set_size(evaluation->stretches, own.end_region - first);
    Stretch *stretches = (Stretch *)evaluation->stretches->data;
    guint count = 0;
    for (guint i = first; i < own.end_region; i++) {
        if (g_array_index(mapped->regions, Region, i).kind > REGION_GAP)
            continue;
        stretches[count] = evaluation_stretch(evaluation, i, function->is_repeat);
        /* A constructor's first region is an initializer, and its body comes later. */
        const Stretch *stretch = &stretches[count++];
        if (stretch->kind == REGION_CODE &&
            extent_end(&stretch->extent) > extent_end(&evaluation->extent)) {
            evaluation->extent.last_line = stretch->extent.last_line;
            evaluation->extent.end_column = stretch->extent.end_column;
        }
    }
    stretches_tidy(g_array_set_size(evaluation->stretches, count));
    return true;
}

/* ---- Joining ---- */

static inline int compare_places(const Point *a, const Point *b) {
    int order = extent_compare(&a->extent, &b->extent);
    order = order ? order : ORDER(a->macro_key, b->macro_key);
    order = order ? order : ORDER(a->measure, b->measure);
    return order ? order : ORDER(b->outcome, a->outcome);
}

static inline int compare_points(const void *first, const void *second) {
    const Point *a = first;
    const Point *b = second;
    int order = compare_places(a, b);
    order = order ? order : ORDER(a->twin, b->twin);
    return order ? order : ORDER(a->order, b->order);
}

static void sort_points(GArray *points) {
    inline_sort(points->data, points->len, sizeof(Point), compare_points);
}

void points_append(GArray *points, GArray *more) {
    Point *all = (Point *)more->data;
    sort_points(more);
    for (guint i = 1; i < more->len; i++)
        if (compare_places(&all[i - 1], &all[i]) == 0)
            all[i].twin = all[i - 1].twin + 1;
    g_array_append_vals(points, all, more->len);
}

void points_tidy(GArray *points, bool largest) {
    Point *all = (Point *)points->data;
    if (points->len < 2)
        return;
    sort_points(points);
    guint kept = 1;
    for (guint i = 1; i < points->len; i++) {
        Point *last = &all[kept - 1];
        if (compare_places(last, &all[i]) != 0 || last->twin != all[i].twin)
            all[kept++] = all[i];
        else
            last->count = largest ? MAX(last->count, all[i].count) : last->count + all[i].count;
    }
    g_array_set_size(points, kept);
}

void points_join(GArray *points, GArray *more, bool largest) {
    points_append(points, more);
    points_tidy(points, largest);
}
