#include "coverage/fingerprint/table.h"

#include "coverage/fingerprint/common.h"
#include "coverage/fingerprint/mix.h"
#include "shared/base/writer.h"
#include "shared/profile/radix_sort.h"

enum {
    ENTRY_SIZE = 4 * sizeof(uint64_t),
    LONGEST_TITLE = 200,
};

typedef struct {
    Pieces *pieces;
    Linkage linkage;
    Graph *graph;
    Closure *closures;
    uint64_t common;
} Analysis;

static void analysis_clear(Analysis *analysis) {
    g_free(analysis->closures);
    graph_free(analysis->graph);
    linkage_clear(&analysis->linkage);
    pieces_free(analysis->pieces);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Analysis, analysis_clear)

static char *title_of(const Pieces *pieces, const Piece *piece) {
    const char *title = piece_title(pieces, piece);
    return g_utf8_make_valid(title, (gssize)strnlen(title, LONGEST_TITLE));
}

static bool analyse(Analysis *analysis, Bytes file, GError **error) {
    const Pieces *pieces = analysis->pieces = pieces_of_file(file, error);
    if (!pieces)
        return false;
    linkage_read(&analysis->linkage, &pieces->image);
    analysis->graph = graph_new(pieces, &analysis->linkage);
    for (uint32_t i = 0; i < pieces->count; i++) {
        if (analysis->graph->nodes[i].discards_counts) {
            g_autofree char *title = title_of(pieces, &pieces->all[i]);
            return lack(error,
                        "it resets or dumps its own counters in %s, so they do not tell all that "
                        "it ran",
                        title);
        }
    }
    analysis->closures = closures_of(analysis->graph);
    Closure common = common_part(analysis->graph, analysis->closures);
    if (common.unclear) {
        g_autofree char *title = title_of(pieces, common.unclear);
        return lack(error,
                    "it has an instruction or a relocation in %s that covfarm does not understand, "
                    "and any test may depend on that",
                    title);
    }
    analysis->common = common.hash;
    return true;
}

static uint64_t own_code(const Graph *graph, const Node *node) {
    uint64_t hash = node->own;
    for (uint32_t i = 0; i < node->edge_count; i++)
        if (graph->pieces->all[node->edges[i]].kind == PIECE_EXCEPTIONS)
            hash = mix(hash, graph->nodes[node->edges[i]].own);
    return hash;
}

/* One for each record. Several records can share counters, as those of a weak function do. */
static Fingerprint *fingerprint_records(const Analysis *analysis) {
    const Pieces *pieces = analysis->pieces;
    Fingerprint *prints = g_new0(Fingerprint, pieces->records->len);
    uint64_t whole_file = 0;
    for (uint32_t i = 0; i < pieces->count; i++) {
        const Node *node = &analysis->graph->nodes[i];
        if (!node->counters)
            continue;
        Closure data = closure_of_references(analysis->graph, analysis->closures, i);
        if (data.unclear && whole_file == 0)
            whole_file = hash_bytes(pieces->image.file);
        Fingerprint print = {own_code(analysis->graph, node),
                             mix3(pieces->all[i].name, data.hash, data.unclear ? whole_file : 0)};
        for (uint32_t k = 0; k < node->counters->label_count; k++) {
            const Label *label = piece_label(pieces, node->counters, k);
            if (label->kind == LABEL_RECORD) {
                prints[label->index].code += print.code;
                prints[label->index].data += print.data;
            }
        }
    }
    return prints;
}

/* Records with one key are summed in a profile, so they make one entry. Returns how many there are.
 */
static uint64_t write_entries(GString *out, const Analysis *analysis) {
    size_t count = analysis->pieces->records->len;
    const Record *records = (const Record *)analysis->pieces->records->data;
    g_autofree Fingerprint *prints = fingerprint_records(analysis);
    g_autofree Keyed *order = g_new(Keyed, count);
    for (size_t i = 0; i < count; i++)
        order[i] = (Keyed){records[i].function_hash, i};
    radix_sort(order, count);
    for (size_t i = 0; i < count; i++)
        order[i].key = records[order[i].payload].name_hash;
    radix_sort(order, count);
    uint64_t entries = 0;
    for (size_t i = 0; i < count; entries++) {
        const Record *first = &records[order[i].payload];
        Fingerprint sum = {0};
        for (; i < count && order[i].key == first->name_hash &&
               records[order[i].payload].function_hash == first->function_hash;
             i++) {
            sum.code += mix(records[order[i].payload].layout, prints[order[i].payload].code);
            sum.data += prints[order[i].payload].data;
        }
        write_u64(out, first->name_hash);
        write_u64(out, first->function_hash);
        write_u64(out, sum.code);
        write_u64(out, sum.data);
    }
    return entries;
}

GBytes *table_of_file(Bytes file) {
    g_auto(Analysis) analysis = {0};
    g_autoptr(GError) missing = NULL;
    bool is_understood = analyse(&analysis, file, &missing);
    GString *out = g_string_new(NULL);
    write_u64(out, mix(FINGERPRINT_VERSION, is_understood ? analysis.common : hash_bytes(file)));
    write_u64(out, 0);
    if (is_understood) {
        uint64_t count = GUINT64_TO_LE(write_entries(out, &analysis));
        memcpy(out->str + sizeof(uint64_t), &count, sizeof count);
    }
    write_string(out, missing ? missing->message : "");
    return g_string_free_to_bytes(out);
}

char *table_lack_of_file(Bytes file) {
    g_auto(Analysis) analysis = {0};
    g_autoptr(GError) missing = NULL;
    return analyse(&analysis, file, &missing) ? NULL : g_strdup(missing->message);
}

bool table_read(Table *table, Bytes bytes) {
    Reader reader = reader_of(bytes);
    table->common = reader_u64(&reader);
    table->entries = reader_take_array(&reader, reader_u64(&reader), ENTRY_SIZE);
    const char *text = reader_string(&reader);
    table->lack = *text ? text : NULL;
    return !reader.failed && reader_left(&reader) == 0;
}

Fingerprint table_find(const Table *table, uint64_t name_hash, uint64_t function_hash) {
    size_t low = 0;
    for (size_t high = table->entries.size / ENTRY_SIZE; low < high;) {
        size_t middle = low + ((high - low) / 2);
        Reader entry = reader_of((Bytes){table->entries.data + (middle * ENTRY_SIZE), ENTRY_SIZE});
        uint64_t name = reader_u64(&entry);
        uint64_t function = reader_u64(&entry);
        if (name == name_hash && function == function_hash) {
            uint64_t code = reader_u64(&entry);
            return (Fingerprint){code, reader_u64(&entry)};
        }
        if (name < name_hash || (name == name_hash && function < function_hash))
            low = middle + 1;
        else
            high = middle;
    }
    return (Fingerprint){0};
}
