#include "coverage/bundle/file_parts.h"

#include "coverage/bundle/part_format.h"

void file_parts_clear(FileParts *file) {
    g_clear_pointer(&file->parts, g_array_unref);
    g_clear_pointer(&file->mappings, g_ptr_array_unref);
    g_clear_pointer(&file->counters, g_ptr_array_unref);
    g_clear_pointer(&file->by_name, g_array_unref);
}

static GArray *parts_new(void) {
    GArray *parts = g_array_new(FALSE, FALSE, sizeof(SourcePart));
    g_array_set_clear_func(parts, source_part_clear);
    return parts;
}

static SourcePart *add_part(GArray *parts) {
    SourcePart empty = source_part_new();
    g_array_append_val(parts, empty);
    return &g_array_index(parts, SourcePart, parts->len - 1);
}

/* `places` maps the hash of a mapping to 1 + the place of its part. */
static SourcePart *part_with_mapping(FileParts *file, const Bundle *bundle, const ContentHash *hash,
                                     GHashTable *places) {
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, hash));
    if (place > 0)
        return &g_array_index(file->parts, SourcePart, place - 1);
    GBytes *mapping = block_set_unpack(bundle->blocks, hash);
    if (!mapping)
        return NULL;
    g_ptr_array_add(file->mappings, mapping);
    SourcePart *part = add_part(file->parts);
    g_hash_table_insert(places, (void *)hash, GUINT_TO_POINTER(file->parts->len));
    return part_decode_mapping(part, bytes_of(mapping)) ? part : NULL;
}

bool file_parts_read(FileParts *file, const Bundle *bundle, const BundleFile *stored) {
    *file = (FileParts){.parts = parts_new(),
                        .mappings = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
                        .counters = g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(GHashTable) places = g_hash_table_new(content_hash_bucket, content_hash_equal);
    for (guint i = stored->first_part; i < stored->first_part + stored->part_count; i++) {
        const BundlePart *blocks = &g_array_index(bundle->parts, BundlePart, i);
        SourcePart *part = part_with_mapping(file, bundle, &blocks->mapping, places);
        g_autoptr(GBytes) counts = block_set_unpack(bundle->blocks, &blocks->counts);
        g_autoptr(GBytes) macros = block_set_unpack(bundle->blocks, &blocks->macros);
        if (!part || !counts || !macros ||
            !part_add_counts(part, bytes_of(counts), file->counters) ||
            !part_add_macros(part, bytes_of(macros)))
            return false;
    }
    return true;
}

typedef struct {
    uint64_t name_hash;
    guint part;
    guint function;
} NamedPlace;

static int compare_names(const void *a, const void *b) {
    return ORDER(((const NamedPlace *)a)->name_hash, ((const NamedPlace *)b)->name_hash);
}

/* The sort is stable, so the places of one name stay in the order of their parts. */
static GArray *list_by_name(const GArray *parts) {
    GArray *list = g_array_new(FALSE, FALSE, sizeof(NamedPlace));
    for (guint part = 0; part < parts->len; part++) {
        const GArray *functions = g_array_index(parts, SourcePart, part).functions;
        for (guint i = 0; i < functions->len; i++) {
            NamedPlace place = {g_array_index(functions, CountedFunction, i).name_hash, part, i};
            g_array_append_val(list, place);
        }
    }
    g_array_sort(list, compare_names);
    return list;
}

SourceCoverage *file_parts_cover_one(FileParts *file, uint64_t name_hash, SourceDetail detail) {
    if (!file->by_name)
        file->by_name = list_by_name(file->parts);
    const NamedPlace *all = (const NamedPlace *)file->by_name->data;
    guint first = 0;
    g_array_binary_search(file->by_name, &(NamedPlace){.name_hash = name_hash}, compare_names,
                          &first);
    while (first > 0 && all[first - 1].name_hash == name_hash)
        first--;
    g_autoptr(GArray) parts = parts_new();
    SourcePart *part = NULL;
    for (guint i = first; i < file->by_name->len && all[i].name_hash == name_hash; i++) {
        if (!part || all[i].part != all[i - 1].part)
            part = add_part(parts);
        const GArray *functions = g_array_index(file->parts, SourcePart, all[i].part).functions;
        g_array_append_val(part->functions,
                           g_array_index(functions, CountedFunction, all[i].function));
    }
    return source_coverage_new(parts, detail);
}
