#include "coverage/fingerprint/graph.h"

#include "coverage/engine/parallel.h"
#include "coverage/fingerprint/mix.h"
#include "coverage/fingerprint/scan.h"
#include "shared/base/writer.h"

enum {
    PIECES_PER_TASK = 2048
};

/* The hash by which a profile record knows a function. `file` may be NULL. */
static uint64_t record_name_hash(GChecksum *md5, const char *file, char separator, Bytes name) {
    g_checksum_reset(md5);
    if (file) {
        g_checksum_update(md5, (const guchar *)file, -1);
        g_checksum_update(md5, (const guchar *)&separator, 1);
    }
    g_checksum_update(md5, name.data, (gssize)name.size);
    uint8_t digest[16];
    gsize size = sizeof digest;
    g_checksum_get_digest(md5, digest, &size);
    Reader reader = reader_of((Bytes){digest, size});
    return reader_u64(&reader);
}

static const Piece *counters_named(const Scan *scan, uint64_t name_hash) {
    for (guint i = 0; i < scan->first_counters->len; i++) {
        const Piece *counters = scan->first_counters->pdata[i];
        for (uint32_t k = 0; k < counters->label_count; k++) {
            const Label *label = piece_label(scan->pieces, counters, k);
            if (label->kind != LABEL_RECORD)
                continue;
            const Record *record = &g_array_index(scan->pieces->records, Record, label->index);
            if (record->name_hash == name_hash && record->counters == counters->start)
                return counters;
        }
    }
    return NULL;
}

/* The record of a static function has the name of its file too. */
static const Piece *counters_of_symbol(const Scan *scan, GChecksum *md5, const char *name,
                                       uint32_t unit) {
    const Image *image = &scan->pieces->image;
    const char *file = image_symbol(image, &image->symbols, unit).name;
    const Piece *counters = NULL;
    if (*file)
        counters = counters_named(scan, record_name_hash(md5, file, ':', plain_name(name)));
    if (!counters)
        counters = counters_named(scan, record_name_hash(md5, NULL, 0, plain_name(name)));
    if (!counters && *file)
        counters = counters_named(scan, record_name_hash(md5, file, ';', plain_name(name)));
    return counters;
}

/* A function is counted if it has a record of its own name and uses that record's first counter,
 * which counts its entry. Other counters prove nothing: they may belong to a function that was
 * inlined into one of its branches. Clones, thunks and cold parts have other names, so they are
 * followed like any code without counters. */
static void identify_function(Scan *scan, GChecksum *md5) {
    const Image *image = &scan->pieces->image;
    Node *node = scan->node;
    for (uint32_t i = 0; i < scan->piece->label_count; i++) {
        const Label *label = piece_label(scan->pieces, scan->piece, i);
        if (label->kind != LABEL_SYMBOL)
            continue;
        if (label->start != scan->piece->start) { /* it has a second entry */
            node->counters = NULL;
            return;
        }
        const char *name = image_symbol(image, &image->symbols, label->index).name;
        uint32_t unit = scan->pieces->symbols.units[label->index];
        if (!node->counters && scan->first_counters->len > 0)
            node->counters = counters_of_symbol(scan, md5, name, unit ? unit : scan->unit);
    }
}

static void scan_frames(Scan *scan) {
    const Image *image = &scan->pieces->image;
    for (uint32_t i = 0; i < scan->piece->label_count; i++) {
        const Label *label = piece_label(scan->pieces, scan->piece, i);
        if (label->kind != LABEL_FRAME)
            continue;
        const Frame *frame = &g_array_index(scan->pieces->frames, Frame, label->index);
        Reference reference = {.place = frame->start, .use = USE_ACCESS};
        scan_note(scan, mix(frame->start - scan->piece->start, frame->hash));
        uint64_t import = linkage_import_at(scan->linkage, frame->personality);
        if (import)
            scan_note(scan, import);
        else if (frame->personality)
            refer_to_address(scan, reference, image_section_at(image, frame->personality),
                             frame->personality);
        if (frame->exception_table)
            refer_to_address(scan, reference, image_section_at(image, frame->exception_table),
                             frame->exception_table);
    }
}

static void scan_data(Scan *scan) {
    for (size_t i = scan->first_relocation;; i++) {
        Relocation relocation = relocation_at(scan->section->relocations, i);
        if (relocation.place >= piece_end(scan->piece))
            return;
        refer_by_relocation(scan, relocation, USE_POINTER);
        scan_blank(scan, relocation.place,
                   relocation_kind(&scan->pieces->image, relocation.type).width);
    }
}

/* A piece that others can see belongs to the object file of any private symbol that it names. */
static uint32_t find_unit(const Scan *scan) {
    const Pieces *pieces = scan->pieces;
    uint32_t unit = scan->piece->unit;
    if (scan->piece->kind != PIECE_CODE || scan->piece->name == 0)
        return unit;
    for (size_t i = scan->first_relocation; unit == 0; i++) {
        Relocation relocation = relocation_at(scan->section->relocations, i);
        if (relocation.place >= piece_end(scan->piece))
            break;
        if (relocation.symbol < pieces->image.symbols.count &&
            pieces->symbols.units[relocation.symbol] != 0 &&
            g_str_has_prefix(
                image_symbol(&pieces->image, &pieces->image.symbols, relocation.symbol).name, ".L"))
            unit = pieces->symbols.units[relocation.symbol];
    }
    return unit;
}

static void scan_piece(Scan *scan, GChecksum *md5) {
    const Piece *piece = scan->piece;
    g_string_truncate(scan->bytes, 0);
    g_string_truncate(scan->notes, 0);
    g_ptr_array_set_size(scan->first_counters, 0);
    write_bytes(scan->bytes, piece_bytes(scan->pieces, piece));
    scan->unit = find_unit(scan);
    if (piece->kind == PIECE_CODE) {
        if (scan->pieces->image.machine == EM_X86_64)
            scan_x86(scan);
        else
            scan_aarch64(scan);
        scan_frames(scan);
        identify_function(scan, md5);
    } else if (piece->kind == PIECE_SECTION) {
        refer_to_all_objects(scan);
    } else {
        scan_data(scan);
    }
    scan->node->discards_counts &= scan->first_counters->len > 0;
    bool has_size = piece->kind == PIECE_OBJECT || piece->kind == PIECE_CLASS ||
                    scan->section->role == ROLE_ROOT;
    scan_note(scan, has_size ? piece->size : 0);
    scan_note(scan, scan->section->flags & (SHF_WRITE | SHF_EXECINSTR | SHF_TLS));
    scan->node->own = mix3(piece->name, hash_bytes(without_padding(bytes_written(scan->bytes))),
                           hash_bytes(bytes_written(scan->notes)));
}

static void scan_some(size_t task, void *context) {
    Graph *graph = context;
    const Pieces *pieces = graph->pieces;
    g_autoptr(GString) bytes = g_string_new(NULL);
    g_autoptr(GString) notes = g_string_new(NULL);
    g_autoptr(GPtrArray) first_counters = g_ptr_array_new();
    g_autoptr(GChecksum) md5 = g_checksum_new(G_CHECKSUM_MD5);
    Scan scan = {.pieces = pieces,
                 .linkage = graph->linkage,
                 .bytes = bytes,
                 .notes = notes,
                 .edges = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), 1),
                 .first_counters = first_counters};
    size_t first = task * PIECES_PER_TASK;
    size_t end = MIN(first + PIECES_PER_TASK, pieces->count);
    for (size_t i = first; i < end; i++) {
        scan.piece = &pieces->all[i];
        /* Whoever refers to one of these takes it in. */
        if (scan.piece->kind == PIECE_PROFILE || scan.piece->kind == PIECE_JUMP_TABLE)
            continue;
        const Section *section = piece_section(pieces, scan.piece);
        if (!scan.section || section != scan.section)
            scan.first_relocation = section_first_relocation(section, scan.piece->start);
        while (relocation_at(section->relocations, scan.first_relocation).place < scan.piece->start)
            scan.first_relocation++;
        scan.section = section;
        scan.node = &graph->nodes[i];
        guint before = scan.edges->len;
        scan_piece(&scan, md5);
        scan.node->edge_count = scan.edges->len - before;
    }
    uint32_t *edges = (uint32_t *)g_array_free(scan.edges, FALSE);
    graph->edge_arrays->pdata[task] = edges;
    for (size_t i = first; i < end; edges += graph->nodes[i++].edge_count)
        graph->nodes[i].edges = edges;
}

Graph *graph_new(const Pieces *pieces, const Linkage *linkage) {
    Graph *graph = g_new(Graph, 1);
    *graph = (Graph){pieces, linkage, g_new0(Node, pieces->count),
                     g_ptr_array_new_with_free_func(g_free)};
    size_t tasks = (pieces->count + PIECES_PER_TASK - 1) / PIECES_PER_TASK;
    g_ptr_array_set_size(graph->edge_arrays, (gint)tasks);
    parallel_for(tasks, scan_some, graph);
    return graph;
}

void graph_free(Graph *graph) {
    if (!graph)
        return;
    g_ptr_array_unref(graph->edge_arrays);
    g_free(graph->nodes);
    g_free(graph);
}
