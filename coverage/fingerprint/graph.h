/* Each piece as a hash of its own contents, and the list of the pieces that it refers to. */
#pragma once

#include "coverage/fingerprint/linkage.h"
#include "coverage/fingerprint/pieces.h"

typedef struct {
    uint64_t own;          /* its name and bytes, and for each reference its place and its offset */
    uint64_t constants;    /* the strings and numbers that it refers to, which need no edge */
    const uint32_t *edges; /* the indexes of pieces */
    uint32_t edge_count;
    /* For a counted function, the piece of the counters whose first one tells that the function was
     * entered. For any other piece, NULL. */
    const Piece *counters;
    bool discards_counts; /* it has counters, and calls the runtime to reset or to dump them all */
    bool is_unclear;      /* something in it is not understood, so it may refer to anything */
} Node;

typedef struct {
    const Pieces *pieces;
    const Linkage *linkage;
    Node *nodes; /* one for each piece */
    GPtrArray *edge_arrays;
} Graph;

/* Uses every CPU. Borrows its arguments. */
Graph *graph_new(const Pieces *pieces, const Linkage *linkage);
void graph_free(Graph *graph); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Graph, graph_free)
