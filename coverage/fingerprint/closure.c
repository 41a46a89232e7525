/* Tarjan's algorithm finds the groups of pieces that reach each other, and finishes a group only
 * after all that the group reaches. It keeps its own stack, since a chain can be as long as a
 * table.
 *
 * A group is hashed as a whole. Its members are ranked by their own hashes, and an edge within the
 * group is hashed as the rank of its target. So the result does not depend on where the members lie
 * or on which was met first, unless two have neither a name nor different contents. */
#include "coverage/fingerprint/closure.h"

#include "coverage/fingerprint/mix.h"
#include "shared/base/order.h"
#include "shared/profile/radix_sort.h"

#define FINISHED UINT32_MAX

typedef struct {
    uint32_t piece;
    uint32_t next_edge;
    uint32_t lowest; /* the lowest position that it is known to reach */
} Visit;

typedef struct {
    const Graph *graph;
    Closure *closures;
    uint32_t *positions; /* 0 until a piece is met, then its position in `open` from 1 on */
    Keyed *open;         /* the own hash and the index of each piece whose group is not finished */
    uint32_t open_count;
    Visit *path;
} Search;

/* A function with counters tells by itself whether it ran. */
static bool is_followed(const Node *target) {
    return !target->counters;
}

static void add_edge(const Graph *graph, const Closure *closures, uint32_t target, Closure *sum) {
    if (!is_followed(&graph->nodes[target])) {
        sum->hash = mix(sum->hash, graph->pieces->all[target].name);
        return;
    }
    sum->hash = mix(sum->hash, closures[target].hash);
    if (!sum->unclear)
        sum->unclear = closures[target].unclear;
}

static int compare_members(const void *a, const void *b) {
    const Keyed *first = a;
    const Keyed *second = b;
    return first->key != second->key ? ORDER(first->key, second->key)
                                     : ORDER(first->payload, second->payload);
}

static void finish_group(Search *search, uint32_t first) {
    const Graph *graph = search->graph;
    Keyed *members = &search->open[first];
    uint32_t count = search->open_count - first;
    if (count > 1)
        qsort(members, count, sizeof *members, compare_members);
    for (uint32_t rank = 0; rank < count; rank++)
        search->closures[members[rank].payload] = (Closure){.hash = rank};
    Closure group = {0};
    for (uint32_t rank = 0; rank < count; rank++) {
        const Node *node = &graph->nodes[members[rank].payload];
        group.hash = mix(group.hash, members[rank].key);
        if (node->is_unclear)
            group.unclear = &graph->pieces->all[members[rank].payload];
        for (uint32_t i = 0; i < node->edge_count; i++)
            add_edge(graph, search->closures, node->edges[i], &group);
    }
    for (uint32_t rank = 0; rank < count; rank++) {
        search->closures[members[rank].payload] = (Closure){mix(group.hash, rank), group.unclear};
        search->positions[members[rank].payload] = FINISHED;
    }
    search->open_count = first;
}

static Visit meet(Search *search, uint32_t piece) {
    const Node *node = &search->graph->nodes[piece];
    search->open[search->open_count++] = (Keyed){mix(node->own, node->constants), piece};
    search->positions[piece] = search->open_count;
    return (Visit){piece, 0, search->open_count};
}

static void search_from(Search *search, uint32_t start) {
    size_t depth = 0;
    search->path[depth++] = meet(search, start);
    while (depth > 0) {
        Visit *visit = &search->path[depth - 1];
        const Node *node = &search->graph->nodes[visit->piece];
        if (visit->next_edge < node->edge_count) {
            uint32_t target = node->edges[visit->next_edge++];
            if (!is_followed(&search->graph->nodes[target]))
                continue;
            if (search->positions[target] == 0)
                search->path[depth++] = meet(search, target);
            else
                visit->lowest = MIN(visit->lowest, search->positions[target]);
            continue;
        }
        depth--;
        if (visit->lowest == search->positions[visit->piece])
            finish_group(search, visit->lowest - 1);
        else
            visit[-1].lowest = MIN(visit[-1].lowest, visit->lowest);
    }
}

Closure *closures_of(const Graph *graph) {
    uint32_t count = graph->pieces->count;
    g_autofree uint32_t *positions = g_new0(uint32_t, count);
    g_autofree Keyed *open = g_new(Keyed, count);
    g_autofree Visit *path = g_new(Visit, count);
    Search search = {graph, g_new0(Closure, count), positions, open, 0, path};
    for (uint32_t i = 0; i < count; i++)
        if (positions[i] == 0 && graph->pieces->all[i].kind != PIECE_PROFILE)
            search_from(&search, i);
    return search.closures;
}

Closure closure_of_references(const Graph *graph, const Closure *closures, uint32_t piece) {
    const Node *node = &graph->nodes[piece];
    Closure sum = {node->constants, node->is_unclear ? &graph->pieces->all[piece] : NULL};
    for (uint32_t i = 0; i < node->edge_count; i++) {
        uint32_t target = node->edges[i];
        if (graph->pieces->all[target].kind == PIECE_EXCEPTIONS &&
            graph->nodes[target].edge_count == 0 && !graph->nodes[target].is_unclear)
            continue;
        if (is_followed(&graph->nodes[target])) /* any other is named in its own hash */
            add_edge(graph, closures, target, &sum);
    }
    return sum;
}

Closure closure_from_outside(const Graph *graph, const Closure *closures, const Piece *piece) {
    size_t index = (size_t)(piece - graph->pieces->all);
    return graph->nodes[index].counters ? (Closure){.hash = piece->name} : closures[index];
}
