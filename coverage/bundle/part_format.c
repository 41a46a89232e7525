#include "coverage/bundle/part_format.h"

#include "shared/base/writer.h"

enum {
    FLAG_STAND_IN = 1,
    FLAG_OLD_BITMAP = 2,
    FLAG_REPEAT = 4,
    ALL_FLAGS = 7,
    SMALLEST_FUNCTION = 20, /* bytes */
};

GString *part_encode_mapping(const SourcePart *part) {
    const CountedFunction *functions = (const CountedFunction *)part->functions->data;
    GString *out = g_string_new(NULL);
    write_uleb(out, part->functions->len);
    for (guint i = 0; i < part->functions->len; i++)
        write_string(out, functions[i].name);
    for (guint i = 0; i < part->functions->len; i++) {
        const CountedFunction *function = &functions[i];
        write_u64(out, function->name_hash);
        write_u64(out, function->function_hash);
        write_uleb(out, (function->is_stand_in ? FLAG_STAND_IN : 0) |
                            (function->has_old_bitmap ? FLAG_OLD_BITMAP : 0) |
                            (function->is_repeat ? FLAG_REPEAT : 0));
        write_uleb(out, function->file_count);
        write_uleb(out, function->body.size);
        write_bytes(out, function->body);
    }
    return out;
}

bool part_decode_mapping(SourcePart *part, Bytes block) {
    Reader reader = reader_of(block);
    uint32_t count =
        reader_at_most(&reader, (uint32_t)MIN(block.size / SMALLEST_FUNCTION, UINT32_MAX));
    CountedFunction *functions = (CountedFunction *)g_array_set_size(part->functions, count)->data;
    for (uint32_t i = 0; i < count; i++)
        functions[i] = (CountedFunction){.name = reader_string(&reader)};
    for (uint32_t i = 0; i < count; i++) {
        CountedFunction *function = &functions[i];
        function->name_hash = reader_u64(&reader);
        function->function_hash = reader_u64(&reader);
        uint32_t flags = reader_at_most(&reader, ALL_FLAGS);
        function->is_stand_in = flags & FLAG_STAND_IN;
        function->has_old_bitmap = flags & FLAG_OLD_BITMAP;
        function->is_repeat = flags & FLAG_REPEAT;
        function->file_count = reader_at_most(&reader, UINT32_MAX);
        function->body = reader_take(&reader, reader_uleb(&reader));
    }
    return !reader.failed && reader_left(&reader) == 0;
}

GString *part_encode_counts(const SourcePart *part) {
    GString *out = g_string_new(NULL);
    for (guint i = 0; i < part->functions->len; i++) {
        FunctionCounts counts = g_array_index(part->functions, CountedFunction, i).counts;
        write_uleb(out, counts.counters.size / sizeof(uint64_t));
        for (Reader reader = reader_of(counts.counters); reader_left(&reader) > 0;)
            write_uleb(out, reader_u64(&reader));
        write_uleb(out, counts.bitmap.size);
        write_bytes(out, counts.bitmap);
    }
    return out;
}

bool part_add_counts(SourcePart *part, Bytes block, GPtrArray *owner) {
    Reader reader = reader_of(block);
    for (guint i = 0; i < part->functions->len; i++) {
        uint32_t count = reader_at_most(&reader, (uint32_t)MIN(reader_left(&reader), UINT32_MAX));
        uint64_t *counters = g_new(uint64_t, count);
        for (uint32_t j = 0; j < count; j++)
            counters[j] = GUINT64_TO_LE(reader_uleb(&reader));
        Bytes stored = reader_take(&reader, reader_uleb(&reader));
        uint8_t *bitmap = g_memdup2(stored.data, stored.size);
        if (counters)
            g_ptr_array_add(owner, counters);
        if (bitmap)
            g_ptr_array_add(owner, bitmap);
        FunctionCounts more = {{(const uint8_t *)counters, count * sizeof *counters},
                               {bitmap, stored.size}};
        FunctionCounts *counts = &g_array_index(part->functions, CountedFunction, i).counts;
        *counts = counts_add(*counts, more, owner);
    }
    return !reader.failed && reader_left(&reader) == 0;
}

GString *part_encode_macros(const SourcePart *part) {
    GString *out = g_string_new(NULL);
    uint32_t line = 0;
    for (guint i = 0; i < part->macros->len; i++) {
        const Stretch *stretch = &g_array_index(part->macros, Stretch, i);
        write_uleb(out, stretch->extent.first_line - line);
        line = stretch->extent.first_line;
        write_uleb(out, stretch->extent.first_column);
        write_uleb(out, stretch->extent.last_line - line);
        write_uleb(out, stretch->extent.end_column);
        write_uleb(out, (2 * stretch->kind) + stretch->is_repeat);
        write_uleb(out, stretch->count);
    }
    return out;
}

bool part_add_macros(SourcePart *part, Bytes block) {
    Reader reader = reader_of(block);
    for (uint32_t line = 0; reader_left(&reader) > 0;) {
        Stretch stretch;
        line += reader_at_most(&reader, UINT32_MAX - line);
        stretch.extent.first_line = line;
        stretch.extent.first_column = reader_at_most(&reader, UINT32_MAX);
        stretch.extent.last_line = line + reader_at_most(&reader, UINT32_MAX - line);
        stretch.extent.end_column = reader_at_most(&reader, UINT32_MAX);
        uint32_t kind = reader_at_most(&reader, (2 * REGION_GAP) + 1);
        stretch.kind = kind / 2;
        stretch.is_repeat = kind % 2;
        stretch.count = reader_uleb(&reader);
        g_array_append_val(part->macros, stretch);
    }
    return !reader.failed;
}
