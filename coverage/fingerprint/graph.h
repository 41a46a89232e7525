/* Each piece as a hash of its own contents, and the list of the pieces that it refers to. */
#pragma once

#include "coverage/fingerprint/linkage.h"
#include "coverage/fingerprint/pieces.h"

/* An edge is the index of a piece. This bit is set in it for a call or a jump. */
#define EDGE_TRANSFERS (UINT32_C(1) << 31)

static inline uint32_t edge_target(uint32_t edge) {
    return edge & ~EDGE_TRANSFERS;
}

typedef struct {
    uint64_t own;       /* its name and bytes, and for each reference its place and its offset */
    uint64_t constants; /* the strings and numbers that it refers to, which need no edge */
    const uint32_t *edges;
    uint32_t edge_count;
    /* For a counted function, the piece of the counters whose first one tells that the function was
     * entered. For any other piece, NULL. */
    const Piece *counters;
    bool is_destructor;
    bool is_mangled;           /* it has a C++ name */
    bool registers_destructor; /* for the program's exit */
    bool registers_handler;    /* the same for any function */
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
