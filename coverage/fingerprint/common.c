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
                is_referenced[graph->nodes[i].edges[k]] = true;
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

Closure common_part(const Graph *graph, const Closure *closures) {
    Common common = {graph, closures, {0}};
    add_entrances(&common);
    add_root_sections(&common);
    add_unreferenced(&common);
    add_first_counts(&common);
    common.sum.hash =
        mix3(common.sum.hash, graph->linkage->hash, graph->pieces->symbols.version_word);
    return common.sum;
}
