/* Follows lines from one text of a file to another, as `diff` does.
 *
 * Two lines are the same if their bytes are, apart from a byte-order mark and from carriage returns
 * at the end. Lines that are followed keep their order, so a block that has moved past other lines
 * is removed in one place and added in the other.
 *
 * The map never joins two lines that differ, but it may miss a pair. Lines that occur once in each
 * text are matched first (a patience diff), and the stretches between them by Myers's algorithm. A
 * stretch without such a line, in which more than LINE_MAP_MOST_EDITS lines come or go, counts as
 * replaced. So the time is at most the number of lines times that bound. */
#pragma once

#include "shared/base/bytes.h"

enum {
    LINE_MAP_MOST_EDITS = 1024
};

/* Some lines in a row that were replaced. Lines count from 1. One of the counts may be 0, and its
 * `first` is then the line that follows the change. */
typedef struct {
    uint32_t old_first;
    uint32_t old_count;
    uint32_t new_first;
    uint32_t new_count;
} LineChange;

typedef struct LineMap LineMap;

LineMap *line_map_new(Bytes old_text, Bytes new_text); /* borrows neither */
void line_map_free(LineMap *map);                      /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LineMap, line_map_free)

/* Both give 0 for a line that the other text does not have, or that is not in its own text. */
uint32_t line_map_forward(const LineMap *map, uint32_t old_line);
uint32_t line_map_backward(const LineMap *map, uint32_t new_line);

/* Of LineChange, in order. It is empty if the texts have the same lines. */
const GArray *line_map_changes(const LineMap *map);

/* An array of Bytes, which borrow from the text: its lines, in the form that is compared. */
GArray *text_lines(Bytes text);
