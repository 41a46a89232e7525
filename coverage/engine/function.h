/* What one compiled function covered, from its mapping and its counts. */
#pragma once

#include "coverage/engine/counts.h"
#include "coverage/engine/lines.h"

/* A function as one module has it. Everything is borrowed. */
typedef struct {
    const char *name; /* as in the profile; NULL if nobody will ask for it */
    uint64_t name_hash;
    uint64_t function_hash;
    Bytes body; /* as in MappedFunction */
    FunctionCounts counts;
    uint32_t file_count;
    bool is_stand_in; /* for a function that the compiler left out as unused */
    bool has_old_bitmap;
    /* A profile has one record for builds of a function that differ without changing its hash. The
     * later builds repeat the counts of the first, so their counts must not be added. */
    bool is_repeat;
} CountedFunction;

/* One thing that the measure of regions, branches or MC/DC counts: a region, one outcome of a
 * condition, or a condition of a decision. An outcome that is ruled out at compile time is none. */
typedef struct {
    Extent extent;      /* in the function's own file; within a macro, that of the macro's use */
    uint64_t macro_key; /* 0 outside macros, or else a hash of the way to it through them */
    uint64_t count;     /* for MC/DC, not 0 if the condition was shown to matter */
    uint32_t order;     /* rises as the compiler met them; equal for the outcomes of a condition */
    uint16_t twin;      /* tells apart those of one function that are otherwise alike */
    uint8_t measure;
    bool outcome; /* of a branch */
} Point;

/* Whether two branches are the true and the false outcome of one condition. */
static inline bool points_are_one_condition(const Point *a, const Point *b) {
    return a->outcome && !b->outcome && a->macro_key == b->macro_key && a->twin == b->twin &&
           extent_compare(&a->extent, &b->extent) == 0;
}

/* The result, and room to work in. It serves for one function after another, on one thread. */
typedef struct {
    Extent extent;
    uint64_t calls;
    GArray *stretches; /* of Stretch, tidy: those of its own file */
    GArray *points;    /* of Point */

    MappedFunction mapped;
    uint64_t *counts; /* as from mapped_function_counts, with those of macros' uses; NULL for 0 */
    GArray *files;
} Evaluation;

Evaluation evaluation_new(void);
void evaluation_clear(Evaluation *evaluation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Evaluation, evaluation_clear)

/* False if the mapping is damaged. A function without code in its own file, which is the first of
 * its files, gets no stretches and counts for nothing. */
bool function_evaluate(const CountedFunction *function, Evaluation *evaluation);

/* After that: the stretch of one of `mapped`'s regions, which is of a kind up to REGION_GAP. */
Stretch evaluation_stretch(const Evaluation *evaluation, guint region, bool is_repeat);

/* Adds a function's points to others, which it sorts by place. Where both have a point, the counts
 * add, or with `largest` the larger one stays. It reorders `more`. */
void points_join(GArray *points, GArray *more, bool largest);

/* The same in two steps, for many functions: append each one's points, then tidy them all. */
void points_append(GArray *points, GArray *more);
void points_tidy(GArray *points, bool largest);
