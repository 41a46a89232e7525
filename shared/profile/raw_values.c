#include "shared/profile/raw_values.h"

#include "shared/profile/values.h"

/* The addresses of a function or a vtable. */
typedef struct {
    uint64_t start;
    uint64_t size;
    uint64_t name_hash;
} Symbol;

/* Where a linker folded several functions into one, the lowest hash stands for them, and it goes
 * last so that a search finds it. */
static int compare_symbols(const void *a, const void *b) {
    const Symbol *left = a;
    const Symbol *right = b;
    int order = compare_u64(&left->start, &right->start);
    return order ? order : compare_u64(&right->name_hash, &left->name_hash);
}

static GArray *function_symbols(const RawProfile *raw) {
    GArray *symbols = g_array_new(FALSE, FALSE, sizeof(Symbol));
    for (RawWalk walk = {.raw = raw}; raw_walk_next(&walk);) {
        Symbol symbol = {walk.address, 1, walk.record.name_hash};
        if (symbol.start)
            g_array_append_val(symbols, symbol);
    }
    g_array_sort(symbols, compare_symbols);
    return symbols;
}

static GArray *vtable_symbols(const RawProfile *raw) {
    GArray *symbols = g_array_new(FALSE, FALSE, sizeof(Symbol));
    for (Reader reader = reader_of(raw->parts.vtables); reader_left(&reader) > 0;) {
        Symbol symbol;
        symbol.name_hash = reader_u64(&reader);
        symbol.start = reader_number(&reader, raw->pointer_size);
        symbol.size = reader_u32(&reader);
        reader_align(&reader);
        if (symbol.start)
            g_array_append_val(symbols, symbol);
    }
    g_array_sort(symbols, compare_symbols);
    return symbols;
}

static uint64_t name_hash_at(const GArray *symbols, uint64_t address) {
    guint low = 0;
    for (guint high = symbols->len; low < high;) {
        guint middle = low + ((high - low) / 2);
        if (g_array_index(symbols, Symbol, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return 0;
    const Symbol *symbol = &g_array_index(symbols, Symbol, low - 1);
    return address - symbol->start < symbol->size ? symbol->name_hash : 0;
}

/* `symbols` is NULL for values that are not addresses. */
static void add_kind(GArray **sites, Bytes site_sizes, Bytes pairs, const GArray *symbols) {
    Reader reader = reader_of(pairs);
    for (size_t site = 0; site < site_sizes.size; site++) {
        SiteValue values[SITE_VALUE_LIMIT];
        size_t count = site_sizes.data[site];
        site_values_read(&reader, values, count);
        for (size_t i = 0; symbols && i < count; i++)
            values[i].value = name_hash_at(symbols, values[i].value);
        site_add(&sites[site], values, count, 1);
    }
}

void raw_values_add(const RawProfile *raw, GArray **sites) {
    if (raw->values.size == 0)
        return;
    g_autoptr(GArray) functions = function_symbols(raw);
    g_autoptr(GArray) vtables = vtable_symbols(raw);
    const GArray *symbols[VALUE_KINDS] = {
        [VALUE_CALL_TARGET] = functions, [VALUE_VTABLE] = vtables};

    /* The blocks were checked against the records, so their sites come in the module's order. */
    GArray **end = sites + raw->shape.sites;
    Reader reader = reader_of(raw->values);
    for (ValueBlock block; reader_left(&reader) > 0 && value_block_read(&reader, &block);) {
        for (ValueKind kind = 0; kind < VALUE_KINDS; kind++) {
            /* The file is mapped, and a process that outlived its test may be rewriting it. */
            if (block.site_sizes[kind].size > (size_t)(end - sites))
                return;
            add_kind(sites, block.site_sizes[kind], block.values[kind], symbols[kind]);
            sites += block.site_sizes[kind].size;
        }
    }
}
