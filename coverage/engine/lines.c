/* A sweep from the top of the file keeps the regions that are open, and notes a mark wherever the
 * count that shows changes. The marks of a line and the last mark before it decide the line. The
 * odd cases, such as empty regions and regions that overlap without nesting, are as in llvm-cov. */
#include "coverage/engine/lines.h"

#include "coverage/engine/inline_sort.h"
#include "coverage/engine/name_table.h"

#include <stdlib.h>

#define END_OF_FILE UINT64_MAX

enum {
    MANY_STRETCHES = 256
};

static inline int compare_stretches(const void *first, const void *second) {
    const Stretch *a = first;
    const Stretch *b = second;
    int order = extent_compare(&a->extent, &b->extent);
    order = order ? order : ORDER(a->kind, b->kind);
    return order ? order : ORDER(a->is_repeat, b->is_repeat);
}

/* The uses of a macro and the instances of a template repeat a few stretches very often. This adds
 * up nearly all of those, which leaves less to sort. */
static void add_up_repeats(GArray *stretches) {
    Stretch *all = (Stretch *)stretches->data;
    NameTable shape = {.bits = MIN(g_bit_storage(stretches->len), 13)};
    g_autofree guint *latest = g_new0(guint, (size_t)1 << shape.bits);
    guint kept = 0;
    for (guint i = 0; i < stretches->len; i++) {
        const Extent *extent = &all[i].extent;
        guint *slot = &latest[name_table_home(&shape, (extent_start(extent) << 12) ^
                                                          extent_end(extent) ^ all[i].kind)];
        if (*slot < kept && compare_stretches(&all[*slot], &all[i]) == 0) {
            all[*slot].count += all[i].count;
        } else {
            *slot = kept;
            all[kept++] = all[i];
        }
    }
    g_array_set_size(stretches, kept);
}

void stretches_tidy(GArray *stretches) {
    Stretch *all = (Stretch *)stretches->data;
    guint sorted = 1;
    while (sorted < stretches->len && compare_stretches(&all[sorted - 1], &all[sorted]) < 0)
        sorted++;
    if (sorted >= stretches->len)
        return;
    if (stretches->len - sorted > MANY_STRETCHES)
        add_up_repeats(stretches);
    inline_sort(all, stretches->len, sizeof *all, compare_stretches);
    guint kept = 1;
    for (guint i = 1; i < stretches->len; i++) {
        if (compare_stretches(&all[kept - 1], &all[i]) == 0)
            all[kept - 1].count += all[i].count;
        else
            all[kept++] = all[i];
    }
    g_array_set_size(stretches, kept);
}

static void add_run(GArray *runs, uint32_t first_line, uint32_t last_line, uint64_t count) {
    LineRun *last = runs->len ? &g_array_index(runs, LineRun, runs->len - 1) : NULL;
    if (last && last->count == count && last->last_line + 1 == first_line)
        last->last_line = last_line;
    else
        g_array_append_vals(runs, &(LineRun){first_line, last_line, count}, 1);
}

/* ---- From marks to lines ---- */

typedef struct {
    bool is_counted;
    bool opens; /* a region begins here, other than a gap */
    bool in_gap;
    uint64_t count;
} Mark;

typedef struct {
    GArray *runs;
    bool has_marks;
    Mark last;
    uint32_t line; /* of the last mark; the next two are what it shows so far */
    bool has_code;
    uint64_t count;

    Stretch *open; /* in the order in which they began */
    size_t depth;
    Stretch *ended;
} Sweep;

static void end_line(Sweep *sweep) {
    if (sweep->has_code)
        add_run(sweep->runs, sweep->line, sweep->line, sweep->count);
}

static void add_mark(Sweep *sweep, uint64_t place, Mark mark) {
    uint32_t line = (uint32_t)(place >> 32);
    if (!sweep->has_marks || line > sweep->line) {
        end_line(sweep);
        if (sweep->last.is_counted && line > sweep->line + 1)
            add_run(sweep->runs, sweep->line + 1, line - 1, sweep->last.count);
        bool starts_skipped = mark.opens && !mark.is_counted;
        sweep->line = line;
        sweep->has_code = sweep->last.is_counted && !starts_skipped;
        sweep->count = sweep->last.count;
    }
    if (mark.opens && mark.is_counted) {
        sweep->has_code = true;
        if (!mark.in_gap)
            sweep->count = MAX(sweep->count, mark.count);
    }
    sweep->has_marks = true;
    sweep->last = mark;
}

/* From this place on, the stretch's count shows. */
static void show(Sweep *sweep, uint64_t place, const Stretch *stretch, bool opens) {
    bool is_counted = stretch->kind != REGION_SKIPPED;
    Mark mark = {is_counted, opens, stretch->kind == REGION_GAP, is_counted ? stretch->count : 0};
    bool changes_nothing = sweep->has_marks && !opens && !sweep->last.opens &&
                           sweep->last.is_counted == is_counted && sweep->last.count == mark.count;
    if (!changes_nothing)
        add_mark(sweep, place, mark);
}

/* ---- From stretches to marks ---- */

/* Moves the open stretches that end by this place to `ended`, sorted by their ends. Of those with
 * one end only the innermost is kept. Returns their number. */
static size_t take_ended(Sweep *sweep, uint64_t place) {
    size_t count = 0;
    size_t kept = 0;
    for (size_t i = 0; i < sweep->depth; i++) {
        uint64_t end = extent_end(&sweep->open[i].extent);
        if (end > place) {
            if (kept++ != i)
                sweep->open[kept - 1] = sweep->open[i];
            continue;
        }
        size_t at = 0;
        while (at < count && extent_end(&sweep->ended[at].extent) < end)
            at++;
        if (at == count || extent_end(&sweep->ended[at].extent) != end)
            memmove(&sweep->ended[at + 1], &sweep->ended[at], (count++ - at) * sizeof(Stretch));
        sweep->ended[at] = sweep->open[i];
    }
    sweep->depth = kept;
    return count;
}

/* Where a stretch ends, the one that ends next shows again. */
static void advance_to(Sweep *sweep, uint64_t place) {
    size_t count = take_ended(sweep, place);
    for (size_t i = 0; i < count; i++) {
        uint64_t end = extent_end(&sweep->ended[i].extent);
        if (end == place)
            return;
        if (i + 1 < count)
            show(sweep, end, &sweep->ended[i + 1], false);
        else if (sweep->depth > 0)
            show(sweep, end, &sweep->open[sweep->depth - 1], false);
        else
            add_mark(sweep, end, (Mark){0});
    }
}

/* `next` is NULL after the last stretch. */
static void begin_stretch(Sweep *sweep, const Stretch *stretch, const Stretch *next) {
    uint64_t start = extent_start(&stretch->extent);
    bool opens = stretch->kind != REGION_GAP;
    advance_to(sweep, start);
    if (start != extent_end(&stretch->extent)) {
        if (!next || extent_start(&next->extent) != start)
            show(sweep, start, stretch, opens);
        sweep->open[sweep->depth++] = *stretch;
        return;
    }
    /* An empty stretch shows the count of its surroundings. */
    const Stretch *outer = sweep->depth > 0 ? &sweep->open[sweep->depth - 1] : NULL;
    if (next && stretch->kind != REGION_SKIPPED) {
        show(sweep, start, outer ? outer : stretch, opens);
        return;
    }
    add_mark(sweep, start, (Mark){.opens = opens});
    if (outer)
        show(sweep, start, outer, false);
}

void lines_of_stretches(const GArray *stretches, bool with_repeats, GArray *runs) {
    Stretch few[64];
    size_t count = stretches->len;
    g_autofree Stretch *many = 2 * count > G_N_ELEMENTS(few) ? g_new(Stretch, 2 * count) : NULL;
    Sweep sweep = {.runs = g_array_set_size(runs, 0), .open = many ? many : few};
    sweep.ended = sweep.open + count;

    const Stretch *all = (const Stretch *)stretches->data;
    for (size_t i = 0; i < count;) {
        /* Of the stretches with one extent, those of the first kind count. */
        Stretch stretch = {.extent = all[i].extent, .kind = all[i].kind};
        for (; i < count && extent_compare(&all[i].extent, &stretch.extent) == 0; i++)
            if (all[i].kind == stretch.kind && (with_repeats || !all[i].is_repeat))
                stretch.count += all[i].count;
        begin_stretch(&sweep, &stretch, i < count ? &all[i] : NULL);
    }
    advance_to(&sweep, END_OF_FILE);
    end_line(&sweep);
}

/* ---- Runs ---- */

/* The count that a list of runs has for `line`, moving `at` up to it. Lowers `end` to the next line
 * for which the answer may differ. */
static const LineRun *run_at(const GArray *runs, guint *at, uint64_t line, uint64_t *end) {
    while (*at < runs->len && g_array_index(runs, LineRun, *at).last_line < line)
        ++*at;
    if (*at == runs->len)
        return NULL;
    const LineRun *run = &g_array_index(runs, LineRun, *at);
    bool within = run->first_line <= line;
    *end = MIN(*end, within ? (uint64_t)run->last_line + 1 : run->first_line);
    return within ? run : NULL;
}

void lines_join(GArray *runs, const GArray *more, bool largest) {
    g_autoptr(GArray) earlier = g_array_copy(runs);
    g_array_set_size(runs, 0);
    guint at[2] = {0, 0};
    for (uint64_t line = 0, end; line != END_OF_FILE; line = end) {
        end = END_OF_FILE;
        const LineRun *a = run_at(earlier, &at[0], line, &end);
        const LineRun *b = run_at(more, &at[1], line, &end);
        uint64_t counts[] = {a ? a->count : 0, b ? b->count : 0};
        if (a || b)
            add_run(runs, (uint32_t)line, (uint32_t)(end - 1),
                    largest ? MAX(counts[0], counts[1]) : counts[0] + counts[1]);
    }
}

Share lines_share(const GArray *runs) {
    Share share = {0};
    for (guint i = 0; i < runs->len; i++) {
        const LineRun *run = &g_array_index(runs, LineRun, i);
        uint64_t lines = (uint64_t)run->last_line - run->first_line + 1;
        share.count += lines;
        share.covered += run->count ? lines : 0;
    }
    return share;
}

static int compare_line_with_run(const void *key, const void *element) {
    uint32_t line = *(const uint32_t *)key;
    const LineRun *run = element;
    return (line > run->last_line) - (line < run->first_line);
}

const LineRun *lines_find(const GArray *runs, uint32_t line) {
    return runs->len ? bsearch(&line, runs->data, runs->len, sizeof(LineRun), compare_line_with_run)
                     : NULL;
}
