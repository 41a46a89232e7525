#include "shared/profile/values.h"

#include "shared/base/writer.h"

#include <stdlib.h>

enum {
    BLOCK_HEADER_SIZE = 2 * sizeof(uint32_t),
    KIND_HEADER_SIZE = 2 * sizeof(uint32_t),
};

G_STATIC_ASSERT(offsetof(SiteValue, value) == 0); /* so compare_u64 orders them by value */

static void sort_and_fold(GArray *site) {
    g_array_sort(site, compare_u64);
    SiteValue *values = &g_array_index(site, SiteValue, 0);
    guint last = 0;
    for (guint i = 1; i < site->len; i++) {
        if (values[i].value == values[last].value)
            values[last].count = saturating_add(values[last].count, values[i].count);
        else
            values[++last] = values[i];
    }
    g_array_set_size(site, last + 1);
}

void site_add(GArray **site, const SiteValue *values, size_t count, uint64_t weight) {
    if (count == 0)
        return;
    if (!*site)
        *site = g_array_sized_new(FALSE, FALSE, sizeof(SiteValue), (guint)count);
    guint sorted = (*site)->len;
    for (size_t i = 0; i < count; i++) {
        SiteValue added = {values[i].value, saturating_multiply(values[i].count, weight)};
        SiteValue *known = bsearch(&added, (*site)->data, sorted, sizeof added, compare_u64);
        if (known)
            known->count = saturating_add(known->count, added.count);
        else
            g_array_append_val(*site, added);
    }
    if ((*site)->len > sorted)
        sort_and_fold(*site);
}

void site_add_site(GArray **site, const GArray *other, uint64_t weight) {
    if (other)
        site_add(site, &g_array_index(other, SiteValue, 0), other->len, weight);
}

void site_subtract(GArray **site, const GArray *other) {
    g_autoptr(GArray) before = g_steal_pointer(site);
    for (guint i = 0; before && i < before->len; i++) {
        SiteValue left = g_array_index(before, SiteValue, i);
        const SiteValue *taken =
            other ? bsearch(&left, other->data, other->len, sizeof left, compare_u64) : NULL;
        left.count -= taken ? MIN(left.count, taken->count) : 0;
        if (left.count > 0)
            site_add(site, &left, 1, 1);
    }
}

bool value_block_read(Reader *reader, ValueBlock *block) {
    *block = (ValueBlock){0};
    uint32_t size = reader_u32(reader);
    uint32_t kinds = reader_u32(reader);
    if (size < BLOCK_HEADER_SIZE || size % sizeof(uint64_t) != 0 || kinds > VALUE_KINDS)
        return false;
    Reader body = reader_of(reader_take(reader, size - BLOCK_HEADER_SIZE));
    for (uint32_t i = 0; i < kinds; i++) {
        uint32_t kind = reader_u32(&body);
        if (kind >= VALUE_KINDS || block->site_sizes[kind].size > 0)
            return false;
        Bytes sizes = reader_take(&body, reader_u32(&body));
        reader_align(&body);
        uint64_t count = 0;
        for (size_t site = 0; site < sizes.size; site++)
            count += sizes.data[site];
        block->site_sizes[kind] = sizes;
        block->values[kind] = reader_take_array(&body, count, sizeof(SiteValue));
    }
    return !reader->failed && !body.failed;
}

void site_values_read(Reader *reader, SiteValue *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        values[i].value = reader_u64(reader);
        values[i].count = reader_u64(reader);
    }
}

static guint written_count(const GArray *site) {
    return site ? MIN(site->len, SITE_VALUE_LIMIT) : 0;
}

size_t value_block_size(const uint16_t site_counts[static VALUE_KINDS], GArray *const *sites,
                        unsigned kinds) {
    size_t size = BLOCK_HEADER_SIZE;
    for (unsigned kind = 0; kind < kinds; kind++) {
        size_t count = site_counts[kind];
        if (count > 0)
            size += KIND_HEADER_SIZE + count + (-count % sizeof(uint64_t));
        for (size_t i = 0; i < count; i++)
            size += written_count(*sites++) * sizeof(SiteValue);
    }
    return size;
}

static int most_frequent_first(const void *a, const void *b) {
    int order = compare_u64(&((const SiteValue *)b)->count, &((const SiteValue *)a)->count);
    return order ? order : compare_u64(a, b);
}

static void write_site(GString *out, GArray *site) {
    if (!site)
        return;
    g_autoptr(GArray) ranked = g_array_copy(site);
    g_array_sort(ranked, most_frequent_first);
    for (guint i = 0; i < written_count(site); i++) {
        write_u64(out, g_array_index(ranked, SiteValue, i).value);
        write_u64(out, g_array_index(ranked, SiteValue, i).count);
    }
}

void value_block_write(GString *out, const uint16_t site_counts[static VALUE_KINDS],
                       GArray *const *sites, unsigned kinds) {
    uint32_t present = 0;
    for (unsigned kind = 0; kind < kinds; kind++)
        present += site_counts[kind] > 0;
    write_u32(out, (uint32_t)value_block_size(site_counts, sites, kinds));
    write_u32(out, present);
    for (unsigned kind = 0; kind < kinds; kind++) {
        size_t count = site_counts[kind];
        if (count == 0)
            continue;
        write_u32(out, kind);
        write_u32(out, (uint32_t)count);
        for (size_t i = 0; i < count; i++)
            write_number(out, written_count(sites[i]), 1);
        write_number(out, 0, -count % sizeof(uint64_t));
        for (size_t i = 0; i < count; i++)
            write_site(out, *sites++);
    }
}
