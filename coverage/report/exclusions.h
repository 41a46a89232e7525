/* Code that the user asks to leave out of the figures: what lcov's LCOV_EXCL_* comments mark, and
 * the uses of some macros. Both are found in a source's text, read as C, C++ or Rust. */
#pragma once

#include "coverage/engine/source.h"

typedef struct {
    gboolean markers;
    GStrv macros; /* may be NULL */
} Exclusions;

static inline bool exclusions_are_asked(const Exclusions *exclusions) {
    return exclusions->markers || exclusions->macros;
}

/* A quick test, which is false only if the text has nothing to leave out. */
bool exclusions_may_apply(const Exclusions *exclusions, Bytes text);

/* Takes them out of coverage that has SOURCE_EVERYTHING: its lines, points, functions and totals.
 * Returns the line of a START marker that has no STOP and so is ignored, or else 0. */
uint32_t exclusions_apply(const Exclusions *exclusions, Bytes text, SourceCoverage *coverage);
