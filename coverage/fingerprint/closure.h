/* Hashes each piece together with all that it reaches. The way ends at a counted function, which is
 * only named: its own counter tells who ran it. */
#pragma once

#include "coverage/fingerprint/graph.h"

typedef struct {
    uint64_t hash;
    const Piece *unclear; /* NULL, or a piece among them that is not understood */
} Closure;

/* One for each piece. The caller frees the array. */
Closure *closures_of(const Graph *graph);

/* What a piece depends on, apart from its own code and its exception table. */
Closure closure_of_references(const Graph *graph, const Closure *closures, uint32_t piece);

/* What is depended on by something that refers to a piece from outside. */
Closure closure_from_outside(const Graph *graph, const Closure *closures, const Piece *piece);
