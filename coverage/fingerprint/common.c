#include "coverage/fingerprint/common.h"

#include "coverage/fingerprint/mix.h"
#include "shared/profile/format.h"

typedef struct {
    const Graph *graph;
    const Closure *closures;
    Closure sum;
} Common;

static void add(Common *common, uint64_t why, Closure closure) {
    common->sum.hash += mix(why, closure.hash);
    if (!common->sum.unclear)
        common->sum.unclear = closure.unclear;
}

static void add_entrances(Common *common) {
    const Graph *graph = common->graph;
    for (guint i = 0; i < graph->linkage->entrances->len; i++) {
        const Entrance *entrance = &g_array_index(graph->linkage->entrances, Entrance, i);
        const Piece *piece = pieces_find(graph->pieces, entrance->section, entrance->address);
        if (piece)
            add(common, mix(entrance->why, entrance->address - piece->start),
                closure_from_outside(graph, common->closures, piece));
        else
            add(common, entrance->why, (Closure){0});
    }
}

/* A section that is found by its name or its type is read from end to end, so order matters. */
static void add_root_sections(Common *common) {
    const Pieces *pieces = common->graph->pieces;
    for (uint32_t i = 0; i < pieces->count; i++) {
        const Piece *piece = &pieces->all[i];
        const Section *section = piece_section(pieces, piece);
        if (section->role == ROLE_ROOT && piece->kind != PIECE_SECTION)
            add(common, mix(hash_text(section->name), piece->start - section->address),
                common->closures[i]);
    }
}

/* A compiler drops a static variable that is not used. So one that nothing seems to refer to is
 * reached in a way that was not seen, such as from an address far outside it. */
static void add_unreferenced(Common *common) {
    const Graph *graph = common->graph;
    g_autofree bool *is_referenced = g_new0(bool, graph->pieces->count);
    for (uint32_t i = 0; i < graph->pieces->count; i++)
        if (graph->pieces->all[i].kind != PIECE_SECTION)
            for (uint32_t k = 0; k < graph->nodes[i].edge_count; k++)
                is_referenced[edge_target(graph->nodes[i].edges[k])] = true;
    for (uint32_t i = 0; i < graph->pieces->count; i++) {
        const Piece *piece = &graph->pieces->all[i];
        if (!is_referenced[i] && piece->kind == PIECE_OBJECT && piece->unit != 0)
            add(common, 0, common->closures[i]);
    }
}

static bool has_only(Bytes bytes, uint8_t value) {
    for (size_t i = 0; i < bytes.size; i++)
        if (bytes.data[i] != value)
            return false;
    return true;
}

/* An optimiser may run a static initialiser itself. What that counts becomes the first value of the
 * counters, and so is in the profile of every process, though no code shows it. */
static void add_first_counts(Common *common) {
    const Pieces *pieces = common->graph->pieces;
    const Section *counter_section = image_section_named(&pieces->image, "__llvm_prf_cnts");
    const Section *bitmap_section = image_section_named(&pieces->image, "__llvm_prf_bits");
    uint8_t untouched = pieces->symbols.version_word & PROFILE_BYTE_COVERAGE ? UINT8_MAX : 0;
    for (guint i = 0; i < pieces->records->len; i++) {
        const Record *record = &g_array_index(pieces->records, Record, i);
        Bytes counters = section_bytes(counter_section, record->counters, record->counters_size);
        Bytes bitmap = bitmap_section
                           ? section_bytes(bitmap_section, record->bitmap, record->bitmap_size)
                           : (Bytes){0};
        if (!has_only(counters, untouched) || !has_only(bitmap, 0))
            add(common, record->layout,
                (Closure){.hash = mix(hash_bytes(counters), hash_bytes(bitmap))});
    }
}

/* A set of functions that grows by what its members refer to. */
typedef struct {
    bool *has;
    GArray *members;
} Functions;

static void functions_clear(Functions *functions) {
    g_free(functions->has);
    g_array_unref(functions->members);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Functions, functions_clear)

static Functions functions_new(const Graph *graph) {
    return (Functions){g_new0(bool, graph->pieces->count),
                       g_array_new(FALSE, FALSE, sizeof(uint32_t))};
}

static void include(Functions *functions, const Graph *graph, uint32_t piece) {
    if (graph->pieces->all[piece].kind == PIECE_CODE && !functions->has[piece]) {
        functions->has[piece] = true;
        g_array_append_val(functions->members, piece);
    }
}

static void include_targets(Functions *functions, const Graph *graph, uint32_t piece) {
    for (uint32_t i = 0; i < graph->nodes[piece].edge_count; i++)
        include(functions, graph, edge_target(graph->nodes[piece].edges[i]));
}

static void include_all_reached(Functions *functions, const Graph *graph) {
    for (guint i = 0; i < functions->members->len; i++)
        include_targets(functions, graph, g_array_index(functions->members, uint32_t, i));
}

static void include_what_the_loader_calls(const Graph *graph, Functions *first, Functions *last) {
    const Pieces *pieces = graph->pieces;
    for (guint i = 0; i < graph->linkage->entrances->len; i++) {
        const Entrance *entrance = &g_array_index(graph->linkage->entrances, Entrance, i);
        const Piece *piece = pieces_find(pieces, entrance->section, entrance->address);
        if (piece && (entrance->runs_first || entrance->runs_last))
            include(entrance->runs_first ? first : last, graph, (uint32_t)(piece - pieces->all));
    }
    for (uint32_t i = 0; i < pieces->count; i++) {
        const Section *section = piece_section(pieces, &pieces->all[i]);
        if (section->role != ROLE_ROOT)
            continue;
        if (section->type == SHT_INIT_ARRAY || section->type == SHT_PREINIT_ARRAY ||
            strcmp(section->name, ".ctors") == 0)
            include_targets(first, graph, i);
        else if (section->type == SHT_FINI_ARRAY || strcmp(section->name, ".dtors") == 0)
            include_targets(last, graph, i);
    }
}

/* The profile is written by an exit handler that is registered after the module's initialisers have
 * run. So the handlers that those register, and the module's finalisers, run after it. Their counts
 * are lost, but they can still print, crash or change the exit code. */
static void add_late_functions(Common *common) {
    const Graph *graph = common->graph;
    g_auto(Functions) early = functions_new(graph);
    g_auto(Functions) late = functions_new(graph);
    include_what_the_loader_calls(graph, &early, &late);
    include_all_reached(&early, graph);
    for (guint i = 0; i < early.members->len; i++) {
        const Node *node = &graph->nodes[g_array_index(early.members, uint32_t, i)];
        if (!node->registers_destructor && !node->registers_handler)
            continue;
        for (uint32_t k = 0; k < node->edge_count; k++) {
            const Node *target = &graph->nodes[edge_target(node->edges[k])];
            if (!(node->edges[k] & EDGE_TRANSFERS) &&
                (node->registers_handler || target->is_destructor || !target->is_mangled))
                include(&late, graph, edge_target(node->edges[k]));
        }
    }
    include_all_reached(&late, graph);
    for (guint i = 0; i < late.members->len; i++)
        add(common, 1, common->closures[g_array_index(late.members, uint32_t, i)]);
}

Closure common_part(const Graph *graph, const Closure *closures) {
    Common common = {graph, closures, {0}};
    add_entrances(&common);
    add_root_sections(&common);
    add_unreferenced(&common);
    add_first_counts(&common);
    add_late_functions(&common);
    common.sum.hash =
        mix3(common.sum.hash, graph->linkage->hash, graph->pieces->symbols.version_word);
    return common.sum;
}
