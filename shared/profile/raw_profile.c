#include "shared/profile/raw_profile.h"

#include "shared/profile/values.h"

#include <inttypes.h>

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
    return word == RAW_MAGIC_64 || word == RAW_MAGIC_32;
}

bool raw_file_has_magic(Bytes file) {
    Reader reader = reader_of(file);
    uint64_t magic = reader_u64(&reader);
    return is_magic(magic) || is_magic(GUINT64_SWAP_LE_BE(magic));
}

bool raw_profile_is_correlated(const RawProfile *raw) {
    return raw->shape.records == 0 && raw->shape.counters > 0;
}

bool raw_version_check(uint64_t version, GError **error) {
    return first_release_writing(version) ||
           profile_fail(error, PROFILE_UNKNOWN_VERSION,
                        "it has raw version %" PRIu64 ", and covfarm reads versions %u to %u "
                        "(LLVM %u to %u)",
                        version, RAW_VERSION_OLDEST, RAW_VERSION_NEWEST, LLVM_OLDEST_KNOWN,
                        LLVM_NEWEST_KNOWN);
}

/* The number at an offset in bytes that are known to be long enough. Offset 0 is a missing field.
 */
static inline uint64_t field_at(const uint8_t *bytes, size_t offset, size_t width) {
    Reader reader = reader_of((Bytes){bytes + offset, width});
    return offset ? reader_number(&reader, width) : 0;
}

/* A merge reads millions of records. Inlined with a constant pointer size, this is a few loads. */
__attribute__((always_inline)) static inline RawRecord
read_fields(const uint8_t *bytes, const RecordOffsets *at, unsigned pointer_size) {
    Reader hashes = reader_of((Bytes){bytes, 2 * sizeof(uint64_t)});
    RawRecord raw = {0};
    raw.record.name_hash = reader_u64(&hashes);
    raw.record.function_hash = reader_u64(&hashes);
    raw.counter_pointer = field_at(bytes, at->counter_pointer, pointer_size);
    raw.bitmap_pointer = field_at(bytes, at->bitmap_pointer, pointer_size);
    raw.function_pointer = field_at(bytes, at->function_pointer, pointer_size);
    raw.record.counter_count = (uint32_t)field_at(bytes, at->counter_count, sizeof(uint32_t));
    const uint8_t *sites = bytes + at->site_counts;
    Reader counts = reader_of((Bytes){sites, VALUE_KINDS * sizeof(uint16_t)});
    raw.record.site_counts[VALUE_CALL_TARGET] = reader_u16(&counts);
    raw.record.site_counts[VALUE_MEMORY_SIZE] = reader_u16(&counts);
    if (at->value_kinds > VALUE_VTABLE)
        raw.record.site_counts[VALUE_VTABLE] = reader_u16(&counts);
    raw.record.bitmap_size = (uint32_t)field_at(bytes, at->bitmap_size, sizeof(uint32_t));
    return raw;
}

RawRecord raw_record_read(Reader *reader, unsigned version, unsigned pointer_size) {
    const LlvmRelease *release = first_release_writing(version);
    if (!release) {
        reader_fail(reader);
        return (RawRecord){0};
    }
    /* The last record of a section may lack its tail padding. */
    RecordOffsets at = record_offsets(&release->layout, pointer_size);
    size_t used = at.bitmap_size ? at.bitmap_size + sizeof(uint32_t)
                                 : at.site_counts + (at.value_kinds * sizeof(uint16_t));
    Bytes record = reader_take(reader, CLAMP(reader_left(reader), used, at.size));
    return record.data ? read_fields(record.data, &at, pointer_size) : (RawRecord){0};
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

__attribute__((always_inline)) static inline bool walk_next(RawWalk *walk, unsigned pointer_size) {
    const RawProfile *raw = walk->raw;
    uint64_t offset = (uint64_t)walk->done * raw->offsets.size;
    RawRecord next = read_fields(raw->parts.records.data + offset, &raw->offsets, pointer_size);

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
    return raw->pointer_size == sizeof(uint64_t) ? walk_next(walk, sizeof(uint64_t))
                                                 : walk_next(walk, sizeof(uint32_t));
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
        if (magic == (RAW_MAGIC_64 & seen) || magic == (RAW_MAGIC_32 & seen))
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
    raw->pointer_size = magic == RAW_MAGIC_64 ? sizeof(uint64_t) : sizeof(uint32_t);
    return true;
}

static bool read_version(Reader *reader, RawProfile *raw, GError **error) {
    uint64_t word = reader_u64(reader);
    if (reader->failed)
        return fail_cut_in_header(reader, error);
    raw->version = (uint32_t)word;
    raw->flags = word & PROFILE_FLAGS;
    return raw_version_check(raw->version, error) && profile_flags_check(raw->flags, error);
}

static uint64_t header_word(const RawProfile *raw, size_t place) {
    return field_at(raw->parts.header.data, place * sizeof(uint64_t), sizeof(uint64_t));
}

static uint64_t header_word_after(const RawProfile *raw, size_t place) {
    return place ? header_word(raw, place + 1) : 0;
}

static bool read_header(Reader *reader, RawProfile *raw, uint64_t sizes[static SECTIONS],
                        GError **error) {
    size_t start = reader->offset;
    if (!read_magic(reader, raw, error) || !read_version(reader, raw, error))
        return false;
    const RawLayout *layout = &first_release_writing(raw->version)->layout;
    reader_seek(reader, start);
    raw->parts.header = reader_take_array(reader, layout->words, sizeof(uint64_t));
    if (reader->failed)
        return fail_cut_in_header(reader, error);
    if (header_word(raw, layout->uniform_counters) ||
        header_word_after(raw, layout->uniform_counters))
        return profile_fail(error, PROFILE_UNSUPPORTED,
                            "it has the uniform counters of code for a GPU; merge it with "
                            "llvm-profdata");
    raw->offsets = record_offsets(layout, raw->pointer_size);
    raw->counters_delta = header_word(raw, layout->counters_delta);
    raw->bitmap_delta = header_word(raw, layout->bitmap_delta);
    uint64_t records = header_word(raw, RAW_WORD_RECORDS);
    uint64_t counters = header_word(raw, RAW_WORD_COUNTERS);
    uint64_t vtables = header_word(raw, layout->vtables);
    sizes[BINARY_IDS] = header_word(raw, RAW_WORD_BINARY_IDS_SIZE);
    sizes[BEFORE_COUNTERS] = header_word(raw, RAW_WORD_PADDING_BEFORE_COUNTERS);
    sizes[AFTER_COUNTERS] = header_word(raw, RAW_WORD_PADDING_AFTER_COUNTERS);
    sizes[BITMAP] = header_word(raw, layout->bitmap_size);
    sizes[AFTER_BITMAP] = header_word_after(raw, layout->bitmap_size);
    sizes[NAMES] = header_word(raw, layout->names_size);
    sizes[VTABLE_NAMES] = header_word_after(raw, layout->vtables);
    sizes[RECORDS] = saturating_multiply(records, raw->offsets.size);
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

/* On Windows the runtime takes the counters to begin just after a one-byte marker. So seven bytes
 * of padding come before the first counter, and the header's number of counters is rounded up. */
static void skip_windows_marker(RawProfile *raw) {
    static const uint8_t padding[sizeof(uint64_t) - 1];
    if (raw->flags & PROFILE_BYTE_COVERAGE || raw->shape.records == 0 || raw->shape.counters == 0)
        return;
    uint64_t pointer =
        field_at(raw->parts.records.data, raw->offsets.counter_pointer, raw->pointer_size);
    if ((pointer - raw->counters_delta) % sizeof(uint64_t) != sizeof padding ||
        memcmp(raw->counters.data, padding, sizeof padding) != 0)
        return;
    raw->counters_delta += sizeof padding;
    raw->counters =
        (Bytes){raw->counters.data + sizeof padding, raw->counters.size - sizeof(uint64_t)};
    raw->shape.counters--;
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
    skip_windows_marker(raw);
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
