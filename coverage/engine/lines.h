/* From counted stretches of one source file to the count of each line, by the rules of llvm-cov 22.
 * A line shows the largest count among the region that runs into it and those that begin on it. */
#pragma once

#include "coverage/engine/measures.h"
#include "shared/base/order.h"
#include "shared/binary/coverage_mapping.h"

/* Lines and columns count from 1. A column counts bytes. */
typedef struct {
    uint32_t first_line;
    uint32_t first_column;
    uint32_t last_line;
    uint32_t end_column; /* one past the last */
} Extent;

static inline uint64_t extent_start(const Extent *extent) {
    return (uint64_t)extent->first_line << 32 | extent->first_column;
}

static inline uint64_t extent_end(const Extent *extent) {
    return (uint64_t)extent->last_line << 32 | extent->end_column;
}

/* By start, then the longer one first. */
static inline int extent_compare(const Extent *a, const Extent *b) {
    return extent_start(a) != extent_start(b) ? ORDER(extent_start(a), extent_start(b))
                                              : ORDER(extent_end(b), extent_end(a));
}

typedef struct {
    Extent extent;
    RegionKind kind; /* up to REGION_GAP */
    bool is_repeat;  /* as in CountedFunction */
    uint64_t count;
} Stretch;

/* Sorts an array of Stretch, and adds up those that differ only in their counts. */
void stretches_tidy(GArray *stretches);

/* Neighbouring lines with one count. A line without code is in no run. */
typedef struct {
    uint32_t first_line;
    uint32_t last_line;
    uint64_t count;
} LineRun;

/* Replaces the content of `runs` with the LineRun of tidy stretches, in order. Without
 * `with_repeats`, a repeat is taken to have the count 0. */
void lines_of_stretches(const GArray *stretches, bool with_repeats, GArray *runs);

/* Gives `runs` the lines of `more` too. Where both have a line, the counts add, or with `largest`
 * the larger one stays. */
void lines_join(GArray *runs, const GArray *more, bool largest);

Share lines_share(const GArray *runs);

const LineRun *lines_find(const GArray *runs, uint32_t line); /* NULL if the line has no code */
