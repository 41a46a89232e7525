/* The file is a header, summaries, the buckets of a hash table keyed by name, the table of their
 * offsets, and last the build ids and vtable names. A first pass lays it out, so that the second
 * can stream it. */
#include "shared/profile/indexed_writer.h"

#include "shared/base/error.h"
#include "shared/base/writer.h"
#include "shared/profile/indexed_format.h"
#include "shared/profile/indexed_summary.h"
#include "shared/profile/values.h"

enum {
    WORD = sizeof(uint64_t),
    ITEM_HEADER_SIZE = 3 * WORD,
    FLUSH_SIZE = 1 << 18,
};

typedef struct {
    const IndexedContent *content;
    const Function *functions;
    guint count;
    unsigned value_kinds;

    uint64_t names;
    uint64_t buckets;
    uint64_t *bucket_offsets;
    uint16_t *bucket_sizes;
    uint64_t buckets_end;
} Layout;

static size_t header_size(unsigned version) {
    size_t offsets = (size_t)(version >= INDEXED_WITH_MEMPROF) +
                     (version >= INDEXED_WITH_BINARY_IDS) + (version >= INDEXED_WITH_TRACES) +
                     (version >= INDEXED_WITH_VTABLES);
    return (5 + offsets) * WORD;
}

/* The size of the records of one name. */
static uint64_t data_size(const Layout *layout, guint first, guint end) {
    unsigned version = layout->content->version;
    uint64_t size = 0;
    for (guint i = first; i < end; i++) {
        const Function *function = &layout->functions[i];
        size += (2 + (uint64_t)function->counter_count) * WORD;
        if (version >= INDEXED_WITH_BITMAPS)
            size += WORD + indexed_bitmap_room(version, function->bitmap_size);
        if (version >= INDEXED_WITH_PACKED_BITMAPS)
            size += WORD;
        size += value_block_size(function->site_counts, function->sites, layout->value_kinds);
    }
    return size;
}

static void choose_bucket_count(Layout *layout) {
    for (guint i = 0; i < layout->count; i = functions_name_end(layout->content->functions, i))
        layout->names++;
    layout->buckets = 1;
    while (layout->buckets <= layout->names * 4 / 3)
        layout->buckets *= 2;
}

static bool place_buckets(Layout *layout, uint64_t offset, GError **error) {
    for (guint first = 0, end; first < layout->count; first = end) {
        end = functions_name_end(layout->content->functions, first);
        const Function *function = &layout->functions[first];
        uint64_t bucket = function->name_hash & (layout->buckets - 1);
        if (layout->bucket_sizes[bucket] == UINT16_MAX)
            return fail(error, ERROR_FAILED, "over %d function names share a hash bucket",
                        UINT16_MAX);
        if (layout->bucket_sizes[bucket]++ == 0) {
            layout->bucket_offsets[bucket] = offset;
            offset += sizeof(uint16_t);
        }
        offset += ITEM_HEADER_SIZE + function->name.size + data_size(layout, first, end);
    }
    layout->buckets_end = offset;
    return true;
}

static void write_header(GString *out, const Layout *layout) {
    const IndexedContent *content = layout->content;
    uint64_t table = layout->buckets_end + (-layout->buckets_end % WORD);
    uint64_t binary_ids = table + ((2 + layout->buckets) * WORD);
    write_u64(out, INDEXED_MAGIC);
    write_u64(out, content->version | content->flags);
    write_u64(out, 0); /* unused */
    write_u64(out, 0); /* names are hashed with MD5 */
    write_u64(out, table);
    if (content->version >= INDEXED_WITH_MEMPROF)
        write_u64(out, 0);
    if (content->version >= INDEXED_WITH_BINARY_IDS)
        write_u64(out, binary_ids);
    if (content->version >= INDEXED_WITH_TRACES)
        write_u64(out, 0);
    if (content->version >= INDEXED_WITH_VTABLES)
        write_u64(out, binary_ids + WORD + content->binary_ids.size);
}

static void write_function(GString *out, const Layout *layout, const Function *function) {
    unsigned version = layout->content->version;
    write_u64(out, function->function_hash);
    write_u64(out, function->counter_count);
    for (uint32_t i = 0; i < function->counter_count; i++)
        write_u64(out, MIN(function->counters[i], indexed_largest_count(version)));
    if (version >= INDEXED_WITH_BITMAPS) {
        write_u64(out, function->bitmap_size);
        for (uint32_t i = 0; i < function->bitmap_size; i++)
            write_number(out, function->bitmap[i], indexed_bitmap_stride(version));
    }
    if (version >= INDEXED_WITH_PACKED_BITMAPS) {
        write_number(out, 0, -function->bitmap_size % WORD);
        write_u64(out, 0); /* no uniformity data */
    }
    value_block_write(out, function->site_counts, function->sites, layout->value_kinds);
}

static void flush(GString *buffer, FILE *out) {
    fwrite(buffer->str, 1, buffer->len, out);
    g_string_truncate(buffer, 0);
}

static void write_buckets(GString *buffer, const Layout *layout, FILE *out) {
    uint64_t open_bucket = UINT64_MAX;
    for (guint first = 0, end; first < layout->count; first = end) {
        end = functions_name_end(layout->content->functions, first);
        const Function *function = &layout->functions[first];
        uint64_t bucket = function->name_hash & (layout->buckets - 1);
        functions_prefetch(layout->content->functions, first, true);
        if (bucket != open_bucket)
            write_u16(buffer, layout->bucket_sizes[bucket]);
        open_bucket = bucket;
        write_u64(buffer, function->name_hash);
        write_u64(buffer, function->name.size);
        write_u64(buffer, data_size(layout, first, end));
        write_bytes(buffer, function->name);
        for (guint i = first; i < end; i++)
            write_function(buffer, layout, &layout->functions[i]);
        if (buffer->len >= FLUSH_SIZE)
            flush(buffer, out);
    }
    write_number(buffer, 0, -layout->buckets_end % WORD);
    flush(buffer, out);
}

static void write_tail(GString *out, const Layout *layout) {
    const IndexedContent *content = layout->content;
    write_u64(out, layout->buckets);
    write_u64(out, layout->names);
    for (uint64_t bucket = 0; bucket < layout->buckets; bucket++)
        write_u64(out, layout->bucket_offsets[bucket]);
    if (content->version >= INDEXED_WITH_BINARY_IDS) {
        write_u64(out, content->binary_ids.size);
        write_bytes(out, content->binary_ids);
    }
    if (content->version >= INDEXED_WITH_VTABLES) {
        write_u64(out, content->vtable_names.size);
        write_bytes(out, content->vtable_names);
        write_padding(out);
    }
}

bool indexed_write(const IndexedContent *content, FILE *out, GError **error) {
    g_autoptr(GString) summaries = g_string_new(NULL);
    indexed_summary_write(summaries, content->functions, content->version, false);
    if (content->flags & PROFILE_CONTEXT_SENSITIVE)
        indexed_summary_write(summaries, content->functions, content->version, true);

    Layout layout = {
        .content = content,
        .functions = (const Function *)content->functions->data,
        .count = content->functions->len,
        .value_kinds = content->version >= INDEXED_WITH_VTABLES ? VALUE_KINDS : VALUE_VTABLE,
    };
    choose_bucket_count(&layout);
    g_autofree uint64_t *bucket_offsets = g_new0(uint64_t, layout.buckets);
    g_autofree uint16_t *bucket_sizes = g_new0(uint16_t, layout.buckets);
    layout.bucket_offsets = bucket_offsets;
    layout.bucket_sizes = bucket_sizes;
    if (!place_buckets(&layout, header_size(content->version) + summaries->len, error))
        return false;

    g_autoptr(GString) buffer = g_string_new(NULL);
    write_header(buffer, &layout);
    write_bytes(buffer, bytes_written(summaries));
    write_buckets(buffer, &layout, out);
    write_tail(buffer, &layout);
    flush(buffer, out);
    return true;
}
