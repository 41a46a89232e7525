/* What was covered of one source file, from every module that has code from it.
 *
 * For one module, everything is as llvm-cov 22 has it. Several are joined by place in the source:
 * - Each module's lines are worked out on their own, and their counts add.
 * - The builds of a function, which have one name and begin at one place, become one function with
 *   the lines, regions, branches and conditions of them all.
 * - Functions that begin at one place under different names, such as a template's instances, count
 *   once in the file's totals, with the best figure of any of them. That is llvm-cov's rule. */
#pragma once

#include "coverage/engine/function.h"

/* What one module has of the file. */
typedef struct {
    GArray *functions; /* of CountedFunction: those that are defined in it */
    GArray *macros; /* of Stretch: its regions that any function reaches by a macro or #include */
} SourcePart;

SourcePart source_part_new(void);
void source_part_clear(void *part); /* fits g_array_set_clear_func */

typedef struct {
    const char *name; /* as in the profile, borrowed; function_plain_name demangles it */
    uint64_t name_hash;
    Extent extent;
    uint64_t calls;
    Shares shares;
} SourceFunction;

/* What to work out, besides the totals and the functions. */
typedef enum {
    SOURCE_TOTALS = 0,
    SOURCE_LINES = 1 << 0,
    SOURCE_BRANCHES = 1 << 1,
    SOURCE_REGIONS = 1 << 2,
    SOURCE_CONDITIONS = 1 << 3,
    SOURCE_EVERYTHING = (1 << 4) - 1,
    SOURCE_WITHOUT_SHARES = 1 << 4, /* saves time: the totals and each function's shares stay 0 */
    SOURCE_ONLY_TOTALS = 1 << 5,    /* saves time: `functions` may lack some that add nothing */
} SourceDetail;

/* An array that was not asked for is empty. In the arrays of Point, the counts of a template's
 * instances add. They are sorted by extent, and within one use of a macro by `order`; a condition's
 * true outcome comes right before its false one. */
typedef struct {
    Shares totals;
    GArray *functions;  /* of SourceFunction, by place */
    GArray *lines;      /* of LineRun; see lines_find */
    GArray *branches;   /* of Point */
    GArray *regions;    /* of Point */
    GArray *conditions; /* of Point, for MC/DC */
    GPtrArray *memory;  /* of GBytes: whatever the caller wants to live as long as this */
} SourceCoverage;

/* `parts` holds SourcePart. Returns NULL if a function's mapping is damaged. Thread-safe. */
SourceCoverage *source_coverage_new(const GArray *parts, SourceDetail detail);

/* The same. It also shows the visitor, in their order, the functions that have several files. */
typedef void MacroUserVisitor(const CountedFunction *function, const Evaluation *evaluation,
                              void *context);
SourceCoverage *source_coverage_visit(const GArray *parts, SourceDetail detail,
                                      MacroUserVisitor *visit, void *context);

void source_coverage_free(SourceCoverage *coverage); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceCoverage, source_coverage_free)
