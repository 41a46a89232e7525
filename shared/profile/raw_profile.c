#include "shared/profile/raw_profile.h"

#include "shared/profile/values.h"

#include <inttypes.h>

#define MAGIC_64 UINT64_C(0xff6c70726f667281)
#define MAGIC_32 UINT64_C(0xff6c70726f665281)

/* No section of a real profile comes near this, and sums of a few cannot overflow. */
#define SECTION_LIMIT (UINT64_C(1) << 32)

/* The sizes of a profile's sections in bytes, in the order of the file. */
typedef enum {
    BINARY_IDS,
    RECORDS,
    BEFORE_COUNTERS,
    COUNTERS,
    AFTER_COUNTERS,
    BITMAP,
    AFTER_BITMAP,
    NAMES,
    AFTER_NAMES,
    VTABLES,
    VTABLE_NAMES,
    AFTER_VTABLE_NAMES,
    SECTIONS,
} Section;

static bool is_magic(uint64_t word) {
    return word == MAGIC_64 || word == MAGIC_32;
}

bool raw_file_has_magic(Bytes file) {
    Reader reader = reader_of(file);
    uint64_t magic = reader_u64(&reader);
    return is_magic(magic) || is_magic(GUINT64_SWAP_LE_BE(magic));
}

bool raw_profile_is_correlated(const RawProfile *raw) {
    return raw->shape.records == 0 && raw->shape.counters > 0;
}

static size_t raw_record_size(unsigned version, unsigned pointer_size) {
    if (pointer_size == sizeof(uint64_t))
        return version == 8 ? 48 : 64;
    return version == 8 ? 40 : 48;
}

/* A merge reads millions of records. Inlined with a constant layout, this is a few loads. */
__attribute__((always_inline)) static inline RawRecord read_fields(Reader *fields, unsigned version,
                                                                   unsigned pointer_size) {
    RawRecord raw = {0};
    raw.record.name_hash = reader_u64(fields);
    raw.record.function_hash = reader_u64(fields);
    raw.counter_pointer = reader_number(fields, pointer_size);
    if (version >= 9)
        raw.bitmap_pointer = reader_number(fields, pointer_size);
    raw.function_pointer = reader_number(fields, pointer_size);
    reader_take(fields, pointer_size); /* the process's own list of values */
    raw.record.counter_count = reader_u32(fields);
    raw.record.site_counts[VALUE_CALL_TARGET] = reader_u16(fields);
    raw.record.site_counts[VALUE_MEMORY_SIZE] = reader_u16(fields);
    if (version >= 10)
        raw.record.site_counts[VALUE_VTABLE] = (uint16_t)reader_u32(fields); /* and padding */
    if (version >= 9)
        raw.record.bitmap_size = reader_u32(fields);
    return raw;
}

RawRecord raw_record_read(Reader *reader, unsigned version, unsigned pointer_size) {
    /* The last record of a section may lack its tail padding. */
    size_t size = MIN(raw_record_size(version, pointer_size), reader_left(reader));
    Reader fields = reader_of(reader_take(reader, size));
    RawRecord raw = read_fields(&fields, version, pointer_size);
    if (fields.failed)
        reader_fail(reader);
    return raw;
}

static bool lies_within(uint64_t first, uint64_t count, uint64_t limit) {
    return first <= limit && count <= limit - first;
}

__attribute__((always_inline)) static inline bool place_record(const RawProfile *raw,
                                                               FunctionRecord *record,
                                                               uint64_t counter_offset,
                                                               uint64_t bitmap_offset) {
    bool bytes = raw->flags & PROFILE_BYTE_COVERAGE;
    uint64_t first = bytes ? counter_offset : counter_offset / sizeof(uint64_t);
    uint32_t timestamp = 0;
    if (raw->flags & PROFILE_TEMPORAL)
        timestamp = bytes ? sizeof(uint64_t) : 1;
    if (record->bitmap_size == 0)
        bitmap_offset = 0;
    if ((!bytes && counter_offset % sizeof(uint64_t) != 0) || record->counter_count <= timestamp ||
        !lies_within(first, record->counter_count, raw->shape.counters) ||
        !lies_within(bitmap_offset, record->bitmap_size, raw->shape.bitmap_bytes))
        return false;
    record->first_counter = (uint32_t)first + timestamp;
    record->counter_count -= timestamp;
    record->first_bitmap_byte = (uint32_t)bitmap_offset;
    return true;
}

bool raw_record_place(const RawProfile *raw, FunctionRecord *record, uint64_t counter_offset,
                      uint64_t bitmap_offset) {
    return place_record(raw, record, counter_offset, bitmap_offset);
}

__attribute__((always_inline)) static inline bool walk_next(RawWalk *walk, unsigned version,
                                                            unsigned pointer_size) {
    const RawProfile *raw = walk->raw;
    size_t size = raw_record_size(version, pointer_size);
    uint64_t offset = walk->done * size;
    Reader fields = reader_of((Bytes){raw->parts.records.data + offset, size});
    RawRecord next = read_fields(&fields, version, pointer_size);

    /* A pointer is relative to its own record, and wraps as the program's pointers do. */
    uint64_t mask = pointer_size == sizeof(uint64_t) ? UINT64_MAX : UINT32_MAX;
    if (!place_record(raw, &next.record,
                      (next.counter_pointer + offset - raw->counters_delta) & mask,
                      (next.bitmap_pointer + offset - raw->bitmap_delta) & mask))
        return false;
    next.record.first_site = walk->record.first_site + record_site_count(&walk->record);
    walk->record = next.record;
    walk->address = next.function_pointer;
    walk->done++;
    return true;
}

/* In a view that is not checked yet, it stops at the first bad record. */
bool raw_walk_next(RawWalk *walk) {
    const RawProfile *raw = walk->raw;
    if (walk->done == raw->shape.records)
        return false;
    if (raw->pointer_size == sizeof(uint64_t) && raw->version == 8)
        return walk_next(walk, 8, sizeof(uint64_t));
    if (raw->pointer_size == sizeof(uint64_t) && raw->version == 10)
        return walk_next(walk, 10, sizeof(uint64_t));
    return walk_next(walk, raw->version, raw->pointer_size);
}

static bool check_records(RawProfile *raw, GError **error) {
    RawWalk walk = {.raw = raw};
    while (raw_walk_next(&walk)) {
        raw->shape.sites += record_site_count(&walk.record);
        if (raw->shape.sites > PROFILE_PLACE_LIMIT)
            return profile_fail(error, PROFILE_INCONSISTENT,
                                "its records claim over %d value sites", PROFILE_PLACE_LIMIT);
    }
    if (walk.done < raw->shape.records)
        return profile_fail(error, PROFILE_INCONSISTENT,
                            "function record %u of %u points outside its counters", walk.done + 1,
                            raw->shape.records);
    return binary_ids_check(raw->parts.binary_ids, error);
}

static bool fail_cut_in_header(const Reader *reader, GError **error) {
    return profile_fail(error, PROFILE_TRUNCATED, "it is cut short (%zu bytes, within a header)",
                        reader->bytes.size);
}

static bool read_magic(Reader *reader, RawProfile *raw, GError **error) {
    size_t start = reader->offset;
    size_t width = MIN(reader_left(reader), sizeof(uint64_t));
    uint64_t magic = reader_number(reader, width);
    if (width < sizeof magic) {
        uint64_t seen = (UINT64_C(1) << (8 * width)) - 1;
        if (magic == (MAGIC_64 & seen) || magic == (MAGIC_32 & seen))
            return fail_cut_in_header(reader, error);
    }
    if (is_magic(GUINT64_SWAP_LE_BE(magic)))
        return profile_fail(error, PROFILE_UNSUPPORTED,
                            "it comes from a big-endian machine; convert it with llvm-profdata");
    if (!is_magic(magic) && start == 0)
        return profile_fail(error, PROFILE_WRONG_MAGIC,
                            "it is not a raw or indexed LLVM profile (wrong magic number)");
    if (!is_magic(magic))
        return profile_fail(error, PROFILE_INCONSISTENT,
                            "what follows a profile at byte %zu is not another one, as happens "
                            "when two processes write to one file",
                            start);
    raw->pointer_size = magic == MAGIC_64 ? sizeof(uint64_t) : sizeof(uint32_t);
    return true;
}

static bool read_version(Reader *reader, RawProfile *raw, GError **error) {
    uint64_t word = reader_u64(reader);
    if (reader->failed)
        return fail_cut_in_header(reader, error);
    raw->version = (uint32_t)word;
    raw->flags = word & PROFILE_FLAGS;
    if (raw->version < RAW_VERSION_OLDEST || raw->version > RAW_VERSION_NEWEST)
        return profile_fail(error, PROFILE_UNKNOWN_VERSION,
                            "it has raw version %u, and covfarm reads versions %d to %d "
                            "(LLVM 14 to 22)",
                            raw->version, RAW_VERSION_OLDEST, RAW_VERSION_NEWEST);
    return profile_flags_check(raw->flags, error);
}

static bool read_header(Reader *reader, RawProfile *raw, uint64_t sizes[static SECTIONS],
                        GError **error) {
    size_t start = reader->offset;
    if (!read_magic(reader, raw, error) || !read_version(reader, raw, error))
        return false;
    sizes[BINARY_IDS] = reader_u64(reader);
    uint64_t records = reader_u64(reader);
    sizes[BEFORE_COUNTERS] = reader_u64(reader);
    uint64_t counters = reader_u64(reader);
    sizes[AFTER_COUNTERS] = reader_u64(reader);
    sizes[BITMAP] = raw->version >= 9 ? reader_u64(reader) : 0;
    sizes[AFTER_BITMAP] = raw->version >= 9 ? reader_u64(reader) : 0;
    sizes[NAMES] = reader_u64(reader);
    raw->counters_delta = reader_u64(reader);
    raw->bitmap_delta = raw->version >= 9 ? reader_u64(reader) : 0;
    reader_u64(reader); /* the address of the names */
    uint64_t vtables = raw->version >= 10 ? reader_u64(reader) : 0;
    sizes[VTABLE_NAMES] = raw->version >= 10 ? reader_u64(reader) : 0;
    reader_u64(reader); /* the last value kind, which the version implies */
    if (reader->failed)
        return fail_cut_in_header(reader, error);
    raw->parts.header = (Bytes){reader->bytes.data + start, reader->offset - start};

    sizes[RECORDS] = saturating_multiply(records, raw_record_size(raw->version, raw->pointer_size));
    sizes[COUNTERS] = saturating_multiply(counters, profile_counter_size(raw->flags));
    sizes[VTABLES] = saturating_multiply(vtables, sizeof(uint64_t) + (2UL * raw->pointer_size));
    sizes[AFTER_NAMES] = -sizes[NAMES] % sizeof(uint64_t);
    sizes[AFTER_VTABLE_NAMES] = -sizes[VTABLE_NAMES] % sizeof(uint64_t);
    uint64_t largest = 0;
    for (Section section = 0; section < SECTIONS; section++)
        largest = MAX(largest, sizes[section]);
    if (largest > SECTION_LIMIT || MAX(MAX(records, counters), sizes[BITMAP]) > PROFILE_PLACE_LIMIT)
        return profile_fail(error, PROFILE_INCONSISTENT,
                            "its header is damaged: it claims a section of %" PRIu64
                            " bytes, and there are %zu in all",
                            largest, reader->bytes.size);
    raw->shape = (ProfileShape){.records = (uint32_t)records,
                                .counters = (uint32_t)counters,
                                .bitmap_bytes = (uint32_t)sizes[BITMAP]};
    return true;
}

bool raw_profile_from_template(const RawTemplate *parts, RawProfile *raw, GError **error) {
    *raw = (RawProfile){0};
    Reader reader = reader_of(parts->header);
    uint64_t sizes[SECTIONS] = {0};
    if (!read_header(&reader, raw, sizes, error))
        return false;
    if (parts->binary_ids.size != sizes[BINARY_IDS] || parts->records.size != sizes[RECORDS] ||
        parts->names.size != sizes[NAMES] || parts->vtable_names.size != sizes[VTABLE_NAMES])
        return profile_fail(error, PROFILE_INCONSISTENT,
                            "its records and names are not of the sizes that its header gives");
    raw->parts = *parts;
    return check_records(raw, error);
}

static bool read_sections(Reader *reader, RawProfile *raw, const uint64_t sizes[static SECTIONS],
                          GError **error) {
    uint64_t end = reader->offset;
    Bytes sections[SECTIONS];
    for (Section section = 0; section < SECTIONS; section++) {
        end += sizes[section];
        sections[section] = reader_take(reader, sizes[section]);
    }
    if (reader->failed)
        return profile_fail(error, PROFILE_TRUNCATED, "it is cut short (%zu of %" PRIu64 " bytes)",
                            reader->bytes.size, end);
    raw->parts.binary_ids = sections[BINARY_IDS];
    raw->parts.records = sections[RECORDS];
    raw->parts.names = sections[NAMES];
    raw->parts.vtables = sections[VTABLES];
    raw->parts.vtable_names = sections[VTABLE_NAMES];
    raw->counters = sections[COUNTERS];
    raw->bitmap = sections[BITMAP];
    return true;
}

static bool block_fits(const ValueBlock *block, const FunctionRecord *record) {
    for (ValueKind kind = 0; kind < VALUE_KINDS; kind++)
        if (block->site_sizes[kind].size != record->site_counts[kind])
            return false;
    return true;
}

static bool read_values(Reader *reader, RawProfile *raw, GError **error) {
    if (raw->shape.sites == 0)
        return true;
    Reader ahead = *reader;
    reader_skip_zeros(&ahead);
    raw->lacks_values = reader_left(&ahead) == 0 || is_magic(reader_u64(&ahead));
    if (raw->lacks_values)
        return true;

    size_t start = reader->offset;
    for (RawWalk walk = {.raw = raw}; raw_walk_next(&walk);) {
        ValueBlock block;
        if (record_site_count(&walk.record) == 0 ||
            (value_block_read(reader, &block) && block_fits(&block, &walk.record)))
            continue;
        if (reader->failed)
            return profile_fail(error, PROFILE_TRUNCATED,
                                "it is cut short (%zu bytes, within its value profile)",
                                reader->bytes.size);
        return profile_fail(error, PROFILE_INCONSISTENT,
                            "the value profile of function record %u is damaged", walk.done);
    }
    raw->values = (Bytes){reader->bytes.data + start, reader->offset - start};
    return true;
}

GArray *raw_file_read(Bytes file, GError **error) {
    if (file.size == 0) {
        profile_fail(error, PROFILE_EMPTY, "it is empty: its process ended without writing");
        return NULL;
    }
    g_autoptr(GArray) profiles = g_array_new(FALSE, FALSE, sizeof(RawProfile));
    for (Reader reader = reader_of(file); reader_left(&reader) > 0; reader_skip_zeros(&reader)) {
        RawProfile raw = {0};
        uint64_t sizes[SECTIONS] = {0};
        if (!read_header(&reader, &raw, sizes, error) ||
            !read_sections(&reader, &raw, sizes, error) || !check_records(&raw, error) ||
            !read_values(&reader, &raw, error))
            return NULL;
        g_array_append_val(profiles, raw);
    }
    return g_steal_pointer(&profiles);
}
