#include "coverage/engine/source.h"

#include "coverage/engine/inline_sort.h"
#include "coverage/engine/name_table.h"
#include "shared/base/hash.h"

SourcePart source_part_new(void) {
    return (SourcePart){g_array_new(FALSE, FALSE, sizeof(CountedFunction)),
                        g_array_new(FALSE, FALSE, sizeof(Stretch))};
}

void source_part_clear(void *part) {
    g_array_unref(((SourcePart *)part)->functions);
    g_array_unref(((SourcePart *)part)->macros);
}

void source_coverage_free(SourceCoverage *coverage) {
    if (!coverage)
        return;
    g_array_unref(coverage->functions);
    g_array_unref(coverage->lines);
    g_array_unref(coverage->branches);
    g_array_unref(coverage->regions);
    g_array_unref(coverage->conditions);
    g_ptr_array_unref(coverage->memory);
    g_free(coverage);
}

typedef struct {
    SourceCoverage *coverage;
    SourceDetail detail;
    Evaluation evaluation;
    GArray *lines;         /* of the function that was evaluated last */
    GArray *stretches;     /* with one part: those of all its functions */
    GHashTable *real_ends; /* with several: where the functions end that are no stand-ins */
    GArray *some_points;
    MacroUserVisitor *visit; /* may be NULL */
    void *context;
} Reading;

static void reading_clear(Reading *reading) {
    evaluation_clear(&reading->evaluation);
    g_array_unref(reading->lines);
    g_array_unref(reading->stretches);
    g_hash_table_unref(reading->real_ends);
    g_array_unref(reading->some_points);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reading, reading_clear)

/* ---- Functions ---- */

static GArray *wanted_points(const Reading *reading, Measure measure) {
    if (measure == MEASURE_BRANCHES)
        return reading->detail & SOURCE_BRANCHES ? reading->coverage->branches : NULL;
    if (measure == MEASURE_REGIONS)
        return reading->detail & SOURCE_REGIONS ? reading->coverage->regions : NULL;
    return reading->detail & SOURCE_CONDITIONS ? reading->coverage->conditions : NULL;
}

static void keep_points(Reading *reading, const GArray *points) {
    const Point *all = (const Point *)points->data;
    for (Measure measure = MEASURE_REGIONS; measure < MEASURES; measure++) {
        GArray *wanted = wanted_points(reading, measure);
        if (!wanted)
            continue;
        Point *some = (Point *)g_array_set_size(reading->some_points, points->len)->data;
        guint count = 0;
        for (guint i = 0; i < points->len; i++) {
            some[count] = all[i];
            count += all[i].measure == measure;
        }
        if (count > 0)
            points_append(wanted, g_array_set_size(reading->some_points, count));
    }
}

static Shares shares_of(uint64_t calls, const GArray *lines, const GArray *points) {
    Shares shares = {0};
    shares.of[MEASURE_LINES] = lines_share(lines);
    shares.of[MEASURE_FUNCTIONS] = (Share){calls > 0, 1};
    for (guint i = 0; i < points->len; i++) {
        const Point *point = &g_array_index(points, Point, i);
        shares.of[point->measure].count++;
        shares.of[point->measure].covered += point->count != 0;
    }
    return shares;
}

static void add_function(Reading *reading, SourceFunction function, const GArray *lines,
                         const GArray *points) {
    if (!(reading->detail & SOURCE_WITHOUT_SHARES))
        function.shares = shares_of(function.calls, lines, points);
    g_array_append_val(reading->coverage->functions, function);
    keep_points(reading, points);
}

static bool evaluate(Reading *reading, const CountedFunction *function) {
    if (!function_evaluate(function, &reading->evaluation))
        return false;
    if (!(reading->detail & SOURCE_WITHOUT_SHARES))
        lines_of_stretches(reading->evaluation.stretches, true, reading->lines);
    return true;
}

static bool is_for_visitor(const Reading *reading, const CountedFunction *function) {
    return reading->visit && function->file_count > 1;
}

static bool add_only_build(Reading *reading, const CountedFunction *function) {
    const Evaluation *evaluation = &reading->evaluation;
    if (!evaluate(reading, function))
        return false;
    if (evaluation->stretches->len == 0)
        return true;
    add_function(reading,
                 (SourceFunction){.name = function->name,
                                  .name_hash = function->name_hash,
                                  .extent = evaluation->extent,
                                  .calls = evaluation->calls},
                 reading->lines, evaluation->points);
    return true;
}

/* The builds of one name that begin at one place. */
typedef struct {
    SourceFunction function;
    GArray *lines;
    GArray *points;
} Joint;

static void joint_clear(void *joint) {
    g_array_unref(((Joint *)joint)->lines);
    g_array_unref(((Joint *)joint)->points);
}

static Joint *joint_at(GArray *joints, const CountedFunction *build, const Extent *extent) {
    for (guint i = 0; i < joints->len; i++)
        if (extent_start(&g_array_index(joints, Joint, i).function.extent) == extent_start(extent))
            return &g_array_index(joints, Joint, i);
    Joint joint = {{.name = build->name, .name_hash = build->name_hash, .extent = *extent},
                   g_array_new(FALSE, FALSE, sizeof(LineRun)),
                   g_array_new(FALSE, FALSE, sizeof(Point))};
    g_array_append_val(joints, joint);
    return &g_array_index(joints, Joint, joints->len - 1);
}

/* Repeats come last. */
static bool add_builds(Reading *reading, const CountedFunction *builds, guint count) {
    const Evaluation *evaluation = &reading->evaluation;
    g_autoptr(GArray) joints = g_array_new(FALSE, FALSE, sizeof(Joint));
    g_array_set_clear_func(joints, joint_clear);
    for (const CountedFunction *build = builds; build < builds + count; build++) {
        if (!evaluate(reading, build))
            return false;
        if (evaluation->stretches->len == 0)
            continue;
        Joint *joint = joint_at(joints, build, &evaluation->extent);
        uint64_t *calls = &joint->function.calls;
        *calls = build->is_repeat ? MAX(*calls, evaluation->calls) : *calls + evaluation->calls;
        lines_join(joint->lines, reading->lines, build->is_repeat);
        points_join(joint->points, evaluation->points, build->is_repeat);
    }
    for (guint i = 0; i < joints->len; i++) {
        const Joint *joint = &g_array_index(joints, Joint, i);
        add_function(reading, joint->function, joint->lines, joint->points);
    }
    return true;
}

static int compare_builds(const void *first, const void *second) {
    const CountedFunction *a = first;
    const CountedFunction *b = second;
    int order = ORDER(a->name_hash, b->name_hash);
    order = order ? order : ORDER(a->is_stand_in, b->is_stand_in);
    order = order ? order : ORDER(a->is_repeat, b->is_repeat);
    order = order ? order : ORDER(a->has_old_bitmap, b->has_old_bitmap);
    order = order ? order : ORDER(a->function_hash, b->function_hash);
    order = order ? order : ORDER(a->file_count, b->file_count);
    order = order ? order : ORDER(a->body.size, b->body.size);
    return order || a->body.size == 0 ? order : memcmp(a->body.data, b->body.data, a->body.size);
}

/* The different builds of all functions, by name. Equal ones add their counts, which lets one
 * program's test vector pair with another's. A stand-in gives way to any real build. */
static GArray *distinct_builds(const GArray *parts, GPtrArray *memory) {
    GArray *builds = g_array_new(FALSE, FALSE, sizeof(CountedFunction));
    for (guint i = 0; i < parts->len; i++) {
        const GArray *functions = g_array_index(parts, SourcePart, i).functions;
        g_array_append_vals(builds, functions->data, functions->len);
    }
    g_array_sort(builds, compare_builds);
    CountedFunction *all = (CountedFunction *)builds->data;
    guint kept = MIN(builds->len, 1);
    for (guint i = 1; i < builds->len; i++) {
        CountedFunction *last = &all[kept - 1];
        if (compare_builds(last, &all[i]) == 0)
            last->counts = counts_add(last->counts, all[i].counts, memory);
        else if (last->name_hash != all[i].name_hash || last->is_stand_in || !all[i].is_stand_in)
            all[kept++] = all[i];
    }
    return g_array_set_size(builds, kept);
}

static bool read_joined_functions(Reading *reading, const GArray *parts) {
    g_autoptr(GPtrArray) memory = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) builds = distinct_builds(parts, memory);
    const CountedFunction *all = (const CountedFunction *)builds->data;
    const GArray *functions = reading->coverage->functions;
    for (guint first = 0, end = 0; first < builds->len; first = end) {
        while (end < builds->len && all[end].name_hash == all[first].name_hash)
            end++;
        guint known = functions->len;
        if (!(end - first == 1 ? add_only_build(reading, &all[first])
                               : add_builds(reading, &all[first], end - first)))
            return false;
        for (; known < functions->len && !all[first].is_stand_in; known++)
            g_hash_table_add(
                reading->real_ends,
                hash_key(extent_end(&g_array_index(functions, SourceFunction, known).extent)));
    }
    return true;
}

/* ---- Lines ---- */

static void keep_stretches(Reading *reading, const GArray *stretches) {
    if (reading->detail & SOURCE_LINES)
        g_array_append_vals(reading->stretches, stretches->data, stretches->len);
}

/* Adds the lines of the stretches that were kept, and of the part's macros. `floor` gets them with
 * the counts of repeats, if there are any. */
static void add_lines(Reading *reading, const SourcePart *part, GArray *floor) {
    keep_stretches(reading, part->macros);
    stretches_tidy(reading->stretches);
    lines_of_stretches(reading->stretches, false, reading->lines);
    lines_join(reading->coverage->lines, reading->lines, false);
    bool has_repeats = false;
    for (guint i = 0; i < reading->stretches->len; i++)
        has_repeats |= g_array_index(reading->stretches, Stretch, i).is_repeat;
    if (has_repeats) {
        lines_of_stretches(reading->stretches, true, reading->lines);
        lines_join(floor, reading->lines, true);
    }
    g_array_set_size(reading->stretches, 0);
}

/* Most functions are instances of a template that never ran. Those with one mapping differ only in
 * their names. Gives the slot of such a function's mapping, or NULL for any other function. */
static NameSlot *idle_slot(const NameTable *idle, const CountedFunction *function) {
    if (function->counts.counters.size > 0 || function->counts.bitmap.size > 0 ||
        function->is_repeat)
        return NULL;
    ContentHash hash = content_hash(function->body);
    uint64_t key;
    memcpy(&key, hash.bytes, sizeof key);
    NameSlot *slot = name_table_slot(idle, key + function->file_count);
    slot->hash = key + function->file_count;
    return slot;
}

static bool read_only_part(Reading *reading, const SourcePart *part, GArray *floor) {
    GArray *results = reading->coverage->functions;
    g_auto(NameTable) idle = name_table_new(part->functions->len); /* 1 + a place in `results` */
    for (guint i = 0; i < part->functions->len; i++) {
        const CountedFunction *function = &g_array_index(part->functions, CountedFunction, i);
        if (i + 2 < part->functions->len) {
            __builtin_prefetch(function[2].body.data);
            __builtin_prefetch(function[2].counts.counters.data);
        }
        NameSlot *slot = is_for_visitor(reading, function) ? NULL : idle_slot(&idle, function);
        if (slot && slot->number > 0 && reading->detail & SOURCE_ONLY_TOTALS)
            continue;
        if (slot && slot->number > 0) {
            SourceFunction twin = g_array_index(results, SourceFunction, slot->number - 1);
            twin.name = function->name;
            twin.name_hash = function->name_hash;
            g_array_append_val(results, twin);
            continue;
        }
        if (!add_only_build(reading, function))
            return false;
        if (slot && reading->evaluation.stretches->len > 0)
            slot->number = results->len;
        if (is_for_visitor(reading, function))
            reading->visit(function, &reading->evaluation, reading->context);
        keep_stretches(reading, reading->evaluation.stretches);
    }
    add_lines(reading, part, floor);
    return true;
}

/* A stand-in takes comments for code, so it is passed over where another module has the function.
 */
static bool read_lines_of_part(Reading *reading, const SourcePart *part, GArray *floor) {
    Evaluation *evaluation = &reading->evaluation;
    for (guint i = 0; i < part->functions->len; i++) {
        const CountedFunction *function = &g_array_index(part->functions, CountedFunction, i);
        if (!(reading->detail & SOURCE_LINES) && !is_for_visitor(reading, function))
            continue;
        if (!function_evaluate(function, evaluation))
            return false;
        if (is_for_visitor(reading, function))
            reading->visit(function, evaluation, reading->context);
        if (!function->is_stand_in ||
            !g_hash_table_contains(reading->real_ends, hash_key(extent_end(&evaluation->extent))))
            keep_stretches(reading, evaluation->stretches);
    }
    add_lines(reading, part, floor);
    return true;
}

static bool read_parts(Reading *reading, const GArray *parts) {
    g_autoptr(GArray) floor = g_array_new(FALSE, FALSE, sizeof(LineRun));
    const SourcePart *all = (const SourcePart *)parts->data;
    bool sound = parts->len == 1 ? read_only_part(reading, all, floor)
                                 : read_joined_functions(reading, parts);
    if (parts->len > 1)
        for (guint i = 0; sound && i < parts->len; i++)
            sound = read_lines_of_part(reading, &all[i], floor);
    if (floor->len > 0)
        lines_join(reading->coverage->lines, floor, true);
    return sound;
}

/* ---- The whole ---- */

typedef struct {
    uint64_t start;
    uint64_t name_hash;
    size_t place;
} FunctionKey;

static inline int compare_keys(const void *first, const void *second) {
    const FunctionKey *a = first;
    const FunctionKey *b = second;
    return a->start != b->start ? ORDER(a->start, b->start) : ORDER(a->name_hash, b->name_hash);
}

/* Takes the array over. A SourceFunction is too large to be moved more than once. */
static GArray *sorted_functions(GArray *functions) {
    const SourceFunction *all = (const SourceFunction *)functions->data;
    guint count = functions->len;
    g_autofree FunctionKey *keys = g_new(FunctionKey, count);
    for (guint i = 0; i < count; i++)
        keys[i] = (FunctionKey){extent_start(&all[i].extent), all[i].name_hash, i};
    inline_sort(keys, count, sizeof *keys, compare_keys);
    GArray *sorted = g_array_set_size(g_array_sized_new(FALSE, FALSE, sizeof *all, count), count);
    for (guint i = 0; i < count; i++)
        g_array_index(sorted, SourceFunction, i) = all[keys[i].place];
    g_array_unref(functions);
    return sorted;
}

static Shares total_of(const GArray *functions) {
    const SourceFunction *all = (const SourceFunction *)functions->data;
    Shares total = {0};
    for (guint i = 0; i < functions->len;) {
        Shares best = {0};
        uint64_t start = extent_start(&all[i].extent);
        for (; i < functions->len && extent_start(&all[i].extent) == start; i++) {
            for (Measure measure = 0; measure < MEASURES; measure++) {
                Share share = all[i].shares.of[measure];
                best.of[measure].covered = MAX(best.of[measure].covered, share.covered);
                best.of[measure].count = MAX(best.of[measure].count, share.count);
            }
        }
        shares_add(&total, &best);
    }
    return total;
}

static inline int compare_for_reading(const void *first, const void *second) {
    const Point *a = first;
    const Point *b = second;
    int order = extent_compare(&a->extent, &b->extent);
    order = order ? order : ORDER(a->order, b->order);
    order = order ? order : ORDER(a->macro_key, b->macro_key);
    return order ? order : ORDER(b->outcome, a->outcome);
}

SourceCoverage *source_coverage_new(const GArray *parts, SourceDetail detail) {
    return source_coverage_visit(parts, detail, NULL, NULL);
}

SourceCoverage *source_coverage_visit(const GArray *parts, SourceDetail detail,
                                      MacroUserVisitor *visit, void *context) {
    g_autoptr(SourceCoverage) coverage = g_new(SourceCoverage, 1);
    *coverage = (SourceCoverage){
        .functions = g_array_new(FALSE, FALSE, sizeof(SourceFunction)),
        .lines = g_array_new(FALSE, FALSE, sizeof(LineRun)),
        .branches = g_array_new(FALSE, FALSE, sizeof(Point)),
        .regions = g_array_new(FALSE, FALSE, sizeof(Point)),
        .conditions = g_array_new(FALSE, FALSE, sizeof(Point)),
        .memory = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
    };
    g_auto(Reading) reading = {.coverage = coverage,
                               .detail = detail,
                               .evaluation = evaluation_new(),
                               .lines = g_array_new(FALSE, FALSE, sizeof(LineRun)),
                               .stretches = g_array_new(FALSE, FALSE, sizeof(Stretch)),
                               .real_ends = g_hash_table_new(NULL, NULL),
                               .some_points = g_array_new(FALSE, FALSE, sizeof(Point)),
                               .visit = visit,
                               .context = context};
    if (!read_parts(&reading, parts))
        return NULL;
    coverage->functions = sorted_functions(coverage->functions);
    coverage->totals = total_of(coverage->functions);
    GArray *lists[] = {coverage->branches, coverage->regions, coverage->conditions};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        points_tidy(lists[i], false);
        inline_sort(lists[i]->data, lists[i]->len, sizeof(Point), compare_for_reading);
    }
    return g_steal_pointer(&coverage);
}
