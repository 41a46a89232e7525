/* A decision is a graph without cycles: each condition leads, when false and when true, to another
 * condition or to the outcome. A test vector is one path through it, and has one bit in the bitmap.
 * The bit's number is the sum of the weights of the path's edges, which the compiler assigns in the
 * way that weigh_edges repeats. A condition is shown by two vectors that ran, have different
 * outcomes, and disagree in no other condition that both evaluated. */
#include "coverage/engine/mcdc.h"

#include "shared/base/order.h"

enum {
    OLD_CONDITION_LIMIT = 24
};

typedef struct {
    const Region *region;
    uint32_t position; /* among the caller's conditions */
    uint32_t edges_in; /* that have not been weighed yet */
    uint64_t paths;    /* that lead to it */
    uint64_t weights[2];
} Node;

typedef struct {
    Node *nodes; /* by number, from 1 */
    uint32_t count;
    Bytes bitmap;
    uint64_t first_bit;
    size_t words;    /* in a set of conditions */
    uint64_t *path;  /* two sets: the conditions evaluated so far, and the true ones among them */
    GArray *runs[2]; /* the paths that ran, by outcome */
} Decision;

static bool link_nodes(Decision *decision, const Region *const *conditions) {
    for (uint32_t i = 0; i < decision->count; i++) {
        uint32_t number = conditions[i]->condition.number;
        if (number == 0 || number > decision->count || decision->nodes[number].region)
            return false;
        decision->nodes[number].region = conditions[i];
        decision->nodes[number].position = i;
        for (int value = 0; value < 2; value++) {
            if (conditions[i]->condition.next[value] > decision->count)
                return false;
            decision->nodes[conditions[i]->condition.next[value]].edges_in++;
        }
    }
    return decision->nodes[1].edges_in == 0;
}

/* An edge to the outcome. */
typedef struct {
    Node *node;
    int value;
} Exit;

static int compare_exits(const void *first, const void *second) {
    return ORDER(((const Exit *)second)->node->paths, ((const Exit *)first)->node->paths);
}

/* Returns the number of paths, or 0 if the graph is unsound or has more than a bitmap can hold. */
static uint64_t weigh_edges(Decision *decision) {
    g_autofree Node **queue = g_new(Node *, decision->count);
    g_autoptr(GArray) exits = g_array_new(FALSE, FALSE, sizeof(Exit));
    uint32_t queued = 1;
    queue[0] = &decision->nodes[1];
    queue[0]->paths = 1;
    for (uint32_t i = 0; i < queued; i++) {
        Node *node = queue[i];
        if (node->paths > INT32_MAX)
            return 0;
        for (int value = 0; value < 2; value++) {
            Node *next = &decision->nodes[node->region->condition.next[value]];
            if (next == decision->nodes) {
                g_array_append_vals(exits, &(Exit){node, value}, 1);
                continue;
            }
            node->weights[value] = next->paths;
            next->paths += node->paths;
            if (--next->edges_in == 0)
                queue[queued++] = next;
        }
    }
    g_array_sort(exits, compare_exits); /* which is stable */
    uint64_t paths = 0;
    for (guint i = 0; i < exits->len; i++) {
        Exit edge = g_array_index(exits, Exit, i);
        edge.node->weights[edge.value] = paths;
        paths += edge.node->paths;
    }
    return queued == decision->count ? paths : 0;
}

static void gather_runs(Decision *decision, uint32_t number, uint64_t bit) {
    const Node *node = &decision->nodes[number];
    uint64_t *evaluated = &decision->path[node->position / 64];
    uint64_t *is_true = evaluated + decision->words;
    uint64_t mask = UINT64_C(1) << (node->position % 64);
    *evaluated |= mask;
    for (int value = 0; value < 2; value++) {
        *is_true |= value ? mask : 0;
        uint64_t next_bit = bit + node->weights[value];
        if (node->region->condition.next[value] > 0)
            gather_runs(decision, node->region->condition.next[value], next_bit);
        else if (next_bit / 8 < decision->bitmap.size &&
                 decision->bitmap.data[next_bit / 8] >> (next_bit % 8) & 1)
            g_array_append_vals(decision->runs[value], decision->path, 1);
    }
    *evaluated &= ~mask;
    *is_true &= ~mask;
}

static void judge_pair(const uint64_t *a, const uint64_t *b, size_t words, bool *shown) {
    size_t differences = 0;
    size_t position = 0;
    for (size_t i = 0; i < words; i++) {
        uint64_t differing = a[i] & b[i] & (a[words + i] ^ b[words + i]);
        if (differing == 0)
            continue;
        differences += differing & (differing - 1) ? 2 : 1;
        position = (64 * i) + (size_t)__builtin_ctzll(differing);
    }
    if (differences == 1)
        shown[position] = true;
}

/* Finds where the decision's bits begin. False if they are not all in the bitmap. */
static bool place_bits(Decision *decision, uint64_t place, bool old_numbering) {
    uint64_t paths = weigh_edges(decision);
    if (!old_numbering) { /* the place is one past the last bit */
        decision->first_bit = place - paths;
        return paths > 0 && paths <= place && place <= 8 * (uint64_t)decision->bitmap.size;
    }
    if (paths == 0 || decision->count > OLD_CONDITION_LIMIT)
        return false;
    for (uint32_t number = 1; number <= decision->count; number++) {
        decision->nodes[number].weights[false] = 0;
        decision->nodes[number].weights[true] = UINT64_C(1) << (number - 1);
    }
    decision->first_bit = 8 * place;
    return true;
}

void mcdc_judge(const Region *decision_region, const Region *const *conditions, Bytes bitmap,
                bool old_numbering, bool *shown) {
    uint32_t count = decision_region->decision.conditions;
    memset(shown, 0, count * sizeof *shown);
    if (count == 0 || bitmap.size == 0)
        return;
    size_t words = (count + 63) / 64;
    g_autofree Node *nodes = g_new0(Node, count + 1);
    g_autofree uint64_t *path = g_new0(uint64_t, 2 * words);
    g_autoptr(GArray) falses = g_array_new(FALSE, FALSE, (guint)(2 * words * sizeof *path));
    g_autoptr(GArray) trues = g_array_new(FALSE, FALSE, (guint)(2 * words * sizeof *path));
    Decision decision = {nodes, count, bitmap, 0, words, path, {falses, trues}};
    if (!link_nodes(&decision, conditions) ||
        !place_bits(&decision, decision_region->decision.bitmap_place, old_numbering))
        return;
    gather_runs(&decision, 1, decision.first_bit);
    for (size_t a = 0; a < falses->len; a++)
        for (size_t b = 0; b < trues->len; b++)
            judge_pair(&g_array_index(falses, uint64_t, 2 * words * a),
                       &g_array_index(trues, uint64_t, 2 * words * b), words, shown);
}
