/* The places in the sources that a report points at: a few lines, with their function. */
#pragma once

#include "coverage/engine/source.h"

#include <jansson.h>

typedef struct {
    const char *path; /* borrowed from the figures */
    uint32_t first_line;
    uint32_t last_line;
    uint32_t column; /* 0 for whole lines */
    uint32_t lines;  /* those of them that have code */
    char *function;  /* demangled; empty outside any, as in the definition of a macro */
    uint64_t function_start;
    const char *remark;  /* a literal, or NULL */
    GPtrArray *tests;    /* the names of the first few, borrowed; NULL if they are not known */
    uint32_t test_count; /* of all */
} Place;

GArray *places_new(void);

/* Adds the place of an extent. The result lasts until the next is added. */
Place *places_add(GArray *places, const char *path, const SourceCoverage *coverage, Extent extent);

/* Adds a line that has code. It joins the last place if that is in the same function, and no other
 * line with code lies between them. */
Place *places_add_line(GArray *places, const char *path, const SourceCoverage *coverage,
                       uint32_t line);

void places_take(GArray *places, GArray *more); /* which is then empty */
void places_sort_by_size(GArray *places);       /* the largest first */
uint64_t places_count_lines(const GArray *places);
json_t *places_to_json(const GArray *places);
json_t *names_to_json(const GPtrArray *names);

/* The first instance of the innermost SourceFunction that holds the extent's start, or NULL. With
 * the column 0, one that has any part of that line. */
const SourceFunction *function_around(const GArray *functions, const Extent *extent);

static inline bool functions_are_instances(const SourceFunction *a, const SourceFunction *b) {
    return extent_start(&a->extent) == extent_start(&b->extent);
}
