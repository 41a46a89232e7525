/* From the areas of one source file to the tests of each of its lines, by llvm-cov's rule: a line
 * counts the innermost region that runs into it, and those that begin on it. */
#pragma once

#include "coverage/index/index_format.h"
#include "coverage/index/probe_map.h"

typedef struct {
    uint32_t first_line;
    uint32_t first_column;
    uint32_t last_line;
    uint32_t end_column;
    AreaKind kind;
    SetId set;
} ReachedArea;

/* Sorts an array of ReachedArea, and drops repeats. */
void line_table_tidy(GArray *areas);

/* The index's source block for a tidy array. */
GString *line_table_encode(const GArray *areas);

/* Its tails block. */
GString *line_table_encode_tails(const GArray *areas);

/* Appends the number of different sets in an array of SetId, which it sorts, and those sets. */
void write_sets(GString *out, GArray *sets);
