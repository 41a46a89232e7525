/* A bundle's mappings name no paths, so a use does not say in which file its macro is defined. But
 * that file lists the macro's regions. So a use is given the files that have a macro region at the
 * same lines and columns. Nearly always that is one file, and the page checks the macro's name. */
#include "coverage/site/macro_uses.h"

#include "coverage/bundle/part_format.h"

enum {
    DEEPEST_USE = 8,
    MOST_CANDIDATES = 16,
};

/* The use of a macro, or a region inside one. */
typedef struct {
    Extent extent;
    Extent definition; /* of a use: its first region */
    uint64_t count;
    bool is_use;
    GPtrArray *inner; /* of Node; NULL if there is none */
} Node;

struct MacroUses {
    Node top;
    GHashTable *nodes; /* a hash of the way from the top -> Node */
    GArray *starts;    /* of guint: the first region of each file of the latest function */
};

static void node_free(void *node) {
    g_clear_pointer(&((Node *)node)->inner, g_ptr_array_unref);
    g_free(node);
}

MacroUses *macro_uses_new(void) {
    MacroUses *uses = g_new(MacroUses, 1);
    *uses = (MacroUses){.nodes = g_hash_table_new_full(NULL, NULL, NULL, node_free),
                        .starts = g_array_new(FALSE, FALSE, sizeof(guint))};
    return uses;
}

void macro_uses_free(MacroUses *uses) {
    g_clear_pointer(&uses->top.inner, g_ptr_array_unref);
    g_hash_table_unref(uses->nodes);
    g_array_unref(uses->starts);
    g_free(uses);
}

static void *key_of(const void *outer, const Extent *extent, const Extent *definition) {
    const uint64_t words[] = {(uintptr_t)outer, extent_start(extent), extent_end(extent),
                              extent_start(definition)};
    ContentHash hash = content_hash((Bytes){(const uint8_t *)words, sizeof words});
    uint64_t key;
    memcpy(&key, hash.bytes, sizeof key);
    return hash_key(key);
}

/* ---- Gathering ---- */

static Node *add_node(MacroUses *uses, Node *outer, Node found) {
    void *key = key_of(outer, &found.extent, &found.definition);
    Node *node = g_hash_table_lookup(uses->nodes, key);
    if (node) {
        node->count += found.count;
        return node;
    }
    node = g_memdup2(&found, sizeof found);
    g_hash_table_insert(uses->nodes, key, node);
    if (!outer->inner)
        outer->inner = g_ptr_array_new();
    g_ptr_array_add(outer->inner, node);
    return node;
}

/* Each file is walked once, even if a damaged mapping leads to it again. */
static void walk(MacroUses *uses, const Evaluation *evaluation, uint32_t file, Node *outer,
                 int depth) {
    const GArray *regions = evaluation->mapped.regions;
    const Region *all = (const Region *)regions->data;
    guint *starts = (guint *)uses->starts->data;
    guint first = starts[file];
    starts[file] = regions->len;
    for (guint i = first; i < regions->len && all[i].file == file; i++) {
        guint inner = all[i].kind == REGION_EXPANSION ? starts[all[i].expanded_file] : regions->len;
        bool is_use = inner < regions->len;
        if (!is_use && (depth == 0 || all[i].kind != REGION_CODE))
            continue;
        Stretch stretch = evaluation_stretch(evaluation, i, false);
        Node found = {.extent = stretch.extent, .count = stretch.count, .is_use = is_use};
        if (is_use)
            found.definition = evaluation_stretch(evaluation, inner, false).extent;
        Node *node = add_node(uses, outer, found);
        if (is_use && stretch.count > 0 && depth < DEEPEST_USE)
            walk(uses, evaluation, all[i].expanded_file, node, depth + 1);
    }
}

void macro_uses_add(const CountedFunction *function, const Evaluation *evaluation, void *context) {
    MacroUses *uses = context;
    const GArray *regions = evaluation->mapped.regions;
    if (evaluation->stretches->len == 0 || function->is_repeat)
        return;
    guint *starts = (guint *)g_array_set_size(uses->starts, function->file_count)->data;
    for (uint32_t file = 0; file < function->file_count; file++)
        starts[file] = regions->len;
    for (guint i = regions->len; i-- > 0;)
        if (g_array_index(regions, Region, i).kind <= REGION_GAP)
            starts[g_array_index(regions, Region, i).file] = i;
    walk(uses, evaluation, 0, &uses->top, 0);
}

/* ---- The files that define macros ---- */

static void *definition_key(const Extent *definition) {
    return key_of(NULL, definition, definition);
}

/* A damaged block is passed over here. It is reported when its own file is asked for. */
static void add_definitions(GHashTable *table, const Bundle *bundle, const BundlePart *stored,
                            guint file) {
    g_autoptr(GBytes) block = block_set_unpack(bundle->blocks, &stored->macros);
    SourcePart part = source_part_new();
    bool sound = block && part_add_macros(&part, bytes_of(block));
    for (guint i = 0; sound && i < part.macros->len; i++) {
        void *key = definition_key(&g_array_index(part.macros, Stretch, i).extent);
        GArray *files = g_hash_table_lookup(table, key);
        if (!files)
            g_hash_table_insert(table, key, files = g_array_new(FALSE, FALSE, sizeof(uint64_t)));
        if (files->len == 0 || g_array_index(files, uint64_t, files->len - 1) != file)
            g_array_append_vals(files, &(uint64_t){file}, 1);
    }
    source_part_clear(&part);
}

static GHashTable *macro_files(CoverageSite *site) {
    if (!g_once_init_enter(&site->macro_files))
        return site->macro_files;
    const Bundle *bundle = site->subject.now->bundle;
    GHashTable *table = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    for (guint file = 0; file < site->files->len; file++) {
        const BundleFile *stored = ((const FileFigures *)site->files->pdata[file])->stored;
        for (guint i = stored->first_part; i < stored->first_part + stored->part_count; i++)
            add_definitions(table, bundle, &g_array_index(bundle->parts, BundlePart, i), file);
    }
    g_once_init_leave(&site->macro_files, table);
    return table;
}

/* ---- Writing ---- */

static void put_uses(GString *out, CoverageSite *site, const GPtrArray *nodes);

static void put_use(GString *out, CoverageSite *site, const Node *use) {
    const GArray *files = g_hash_table_lookup(macro_files(site), definition_key(&use->definition));
    put_open(out, '{');
    put_key(out, "at");
    PUT_ROW(out, EXTENT_NUMBERS(use->extent));
    put_key(out, "count");
    put_number(out, use->count);
    put_key(out, "defined_at");
    put_number(out, use->definition.first_line);
    put_key(out, "defined_in");
    put_numbers(out, files ? (const uint64_t *)files->data : NULL,
                files ? MIN(files->len, MOST_CANDIDATES) : 0);
    if (use->inner) {
        put_list(out, "regions");
        for (guint i = 0; i < use->inner->len; i++) {
            const Node *node = use->inner->pdata[i];
            if (!node->is_use)
                PUT_ROW(out, EXTENT_NUMBERS(node->extent), node->count);
        }
        put_close(out, ']');
        put_uses(out, site, use->inner);
    }
    put_close(out, '}');
}

static void put_uses(GString *out, CoverageSite *site, const GPtrArray *nodes) {
    put_list(out, "macros");
    for (guint i = 0; nodes && i < nodes->len; i++)
        if (((const Node *)nodes->pdata[i])->is_use)
            put_use(out, site, nodes->pdata[i]);
    put_close(out, ']');
}

void put_macro_uses(GString *out, CoverageSite *site, const MacroUses *uses) {
    put_uses(out, site, uses->top.inner);
}
