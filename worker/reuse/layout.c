#include "worker/reuse/layout.h"

#include "shared/base/writer.h"

static const size_t hash_columns[] = {
    offsetof(LayoutFunction, record.name_hash),
    offsetof(LayoutFunction, record.function_hash),
    offsetof(LayoutFunction, fingerprint.code),
    offsetof(LayoutFunction, fingerprint.data),
};

Layout *layout_new(const Module *module, const Fingerprints *fingerprints) {
    ProfileShape shape = module_info(module)->shape;
    Layout *layout = g_new(Layout, 1);
    *layout =
        (Layout){fingerprints_common(fingerprints), shape, g_new(LayoutFunction, shape.records)};
    for (uint32_t i = 0; i < shape.records; i++) {
        FunctionRecord record = module_record(module, i);
        layout->functions[i] = (LayoutFunction){
            record, fingerprints_find(fingerprints, record.name_hash, record.function_hash)};
    }
    return layout;
}

void layout_free(Layout *layout) {
    if (!layout)
        return;
    g_free(layout->functions);
    g_free(layout);
}

/* Most functions begin where the one before them ends, so a place is written as the difference. */
static void write_places(GString *out, const FunctionRecord *record, const FunctionRecord *before) {
    write_uleb(out, record->first_counter - before->first_counter - before->counter_count);
    write_uleb(out, record->counter_count);
    write_uleb(out, record->first_bitmap_byte - before->first_bitmap_byte - before->bitmap_size);
    write_uleb(out, record->bitmap_size);
    write_uleb(out, record->first_site - before->first_site - record_site_count(before));
    for (ValueKind kind = 0; kind < VALUE_KINDS; kind++)
        write_uleb(out, record->site_counts[kind]);
}

static void read_places(Reader *reader, FunctionRecord *record, const FunctionRecord *before) {
    record->first_counter =
        reader_at_most(reader, UINT32_MAX) + before->first_counter + before->counter_count;
    record->counter_count = reader_at_most(reader, PROFILE_PLACE_LIMIT);
    record->first_bitmap_byte =
        reader_at_most(reader, UINT32_MAX) + before->first_bitmap_byte + before->bitmap_size;
    record->bitmap_size = reader_at_most(reader, PROFILE_PLACE_LIMIT);
    record->first_site =
        reader_at_most(reader, UINT32_MAX) + before->first_site + record_site_count(before);
    for (ValueKind kind = 0; kind < VALUE_KINDS; kind++)
        record->site_counts[kind] = (uint16_t)reader_at_most(reader, UINT16_MAX);
}

GBytes *layout_encode(const Layout *layout) {
    const ProfileShape *shape = &layout->shape;
    GString *out = g_string_sized_new(shape->records * sizeof(LayoutFunction));
    write_u64(out, layout->common);
    write_uleb(out, shape->records);
    write_uleb(out, shape->counters);
    write_uleb(out, shape->bitmap_bytes);
    write_uleb(out, shape->sites);
    for (size_t column = 0; column < G_N_ELEMENTS(hash_columns); column++)
        for (uint32_t i = 0; i < shape->records; i++)
            write_u64(out, G_STRUCT_MEMBER(uint64_t, &layout->functions[i], hash_columns[column]));
    const FunctionRecord *before = &(FunctionRecord){0};
    for (uint32_t i = 0; i < shape->records; before = &layout->functions[i++].record)
        write_places(out, &layout->functions[i].record, before);
    return g_string_free_to_bytes(out);
}

static bool lies_within(const FunctionRecord *record, const ProfileShape *shape) {
    return (uint64_t)record->first_counter + record->counter_count <= shape->counters &&
           (uint64_t)record->first_bitmap_byte + record->bitmap_size <= shape->bitmap_bytes &&
           (uint64_t)record->first_site + record_site_count(record) <= shape->sites;
}

Layout *layout_decode(Bytes encoding) {
    Reader reader = reader_of(encoding);
    g_autoptr(Layout) layout = g_new0(Layout, 1);
    ProfileShape *shape = &layout->shape;
    layout->common = reader_u64(&reader);
    shape->records = reader_at_most(&reader, PROFILE_PLACE_LIMIT);
    shape->counters = reader_at_most(&reader, PROFILE_PLACE_LIMIT);
    shape->bitmap_bytes = reader_at_most(&reader, PROFILE_PLACE_LIMIT);
    shape->sites = reader_at_most(&reader, PROFILE_PLACE_LIMIT);
    Reader hashes = reader_of(
        reader_take_array(&reader, shape->records, G_N_ELEMENTS(hash_columns) * sizeof(uint64_t)));
    if (reader.failed)
        return NULL;
    layout->functions = g_new0(LayoutFunction, shape->records);
    for (size_t column = 0; column < G_N_ELEMENTS(hash_columns); column++)
        for (uint32_t i = 0; i < shape->records; i++)
            G_STRUCT_MEMBER(uint64_t, &layout->functions[i], hash_columns[column]) =
                reader_u64(&hashes);
    uint64_t places = 0; /* functions may share theirs, and each is walked in full */
    const FunctionRecord *before = &(FunctionRecord){0};
    for (uint32_t i = 0; i < shape->records; before = &layout->functions[i++].record) {
        FunctionRecord *record = &layout->functions[i].record;
        read_places(&reader, record, before);
        places += (uint64_t)record->counter_count + record->bitmap_size + record_site_count(record);
        if (!lies_within(record, shape) || places > PROFILE_PLACE_LIMIT)
            return NULL;
    }
    return reader.failed || reader_left(&reader) > 0 ? NULL : g_steal_pointer(&layout);
}
