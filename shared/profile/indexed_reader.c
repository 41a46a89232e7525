/* indexed_writer.c describes the layout. The buckets are read in the order of the file, as
 * llvm-profdata reads them, so no offset can lead in a circle. */
#include "shared/profile/indexed_reader.h"

#include "shared/profile/indexed_format.h"
#include "shared/profile/names.h"
#include "shared/profile/prefetch.h"

#include <inttypes.h>

enum {
    WORD = sizeof(uint64_t),
    CUTOFF_SIZE = 3 * WORD,
};

typedef struct {
    uint64_t table;
    uint64_t binary_ids;
    uint64_t traces;
    uint64_t vtable_names;
} Offsets;

bool indexed_has_magic(Bytes file) {
    uint64_t magic = GUINT64_TO_LE(INDEXED_MAGIC);
    return file.size > 0 && memcmp(file.data, &magic, MIN(file.size, sizeof magic)) == 0;
}

IndexedWalk indexed_walk(const IndexedProfile *profile) {
    return (IndexedWalk){.version = profile->version,
                         .buckets = reader_of(profile->buckets),
                         .names_left = profile->name_count};
}

static bool read_name(IndexedWalk *walk) {
    Reader *reader = &walk->buckets;
    prefetch_ahead(reader);
    if (walk->left_in_bucket == 0)
        walk->left_in_bucket = reader_u16(reader);
    walk->function.record.name_hash = reader_u64(reader);
    uint64_t name_size = reader_u64(reader);
    uint64_t records_size = reader_u64(reader);
    walk->function.name = reader_take(reader, name_size);
    walk->records = reader_of(reader_take(reader, records_size));
    walk->names_left--;
    return walk->left_in_bucket-- > 0 && name_size > 0 && !reader->failed;
}

static Bytes take_words(Reader *reader, uint32_t *count) {
    uint64_t claimed = reader_u64(reader);
    *count = (uint32_t)claimed;
    return reader_take_array(reader, claimed <= PROFILE_PLACE_LIMIT ? claimed : UINT64_MAX, WORD);
}

static void read_bitmap(IndexedWalk *walk) {
    IndexedFunction *function = &walk->function;
    uint64_t size = reader_u64(&walk->records);
    if (size > PROFILE_PLACE_LIMIT)
        reader_fail(&walk->records);
    function->record.bitmap_size = (uint32_t)size;
    function->bitmap_stride = indexed_bitmap_stride(walk->version);
    function->bitmap =
        reader_take(&walk->records, indexed_bitmap_room(walk->version, (uint32_t)size));
}

static bool read_record(IndexedWalk *walk) {
    IndexedFunction *function = &walk->function;
    FunctionRecord *record = &function->record;
    record->function_hash = reader_u64(&walk->records);
    function->counters = take_words(&walk->records, &record->counter_count);
    if (walk->version >= INDEXED_WITH_BITMAPS)
        read_bitmap(walk);
    if (walk->version >= INDEXED_WITH_PACKED_BITMAPS)
        walk->met_uniformity = reader_u64(&walk->records) != 0;
    if (walk->met_uniformity || !value_block_read(&walk->records, &function->values))
        return false;
    for (ValueKind kind = 0; kind < VALUE_KINDS; kind++) {
        if (function->values.site_sizes[kind].size > UINT16_MAX)
            return false;
        record->site_counts[kind] = (uint16_t)function->values.site_sizes[kind].size;
    }
    return record->counter_count > 0;
}

/* In a view that is not checked yet, it fails `buckets` at the first bad name or record. */
bool indexed_walk_next(IndexedWalk *walk) {
    bool needs_name = reader_left(&walk->records) == 0;
    if (needs_name && walk->names_left == 0)
        return false;
    if ((needs_name && !read_name(walk)) || !read_record(walk))
        reader_fail(&walk->buckets);
    return !walk->buckets.failed;
}

bool indexed_check_names(const IndexedProfile *profile, bool only_if_run, GError **error) {
    g_autoptr(GChecksum) md5 = g_checksum_new(G_CHECKSUM_MD5);
    const uint8_t *checked_name = NULL;
    for (IndexedWalk walk = indexed_walk(profile); indexed_walk_next(&walk);) {
        Bytes name = walk.function.name;
        if (name.data == checked_name || (only_if_run && counts_are_zero(walk.function.counters)))
            continue;
        if (name_hash(md5, name) != walk.function.record.name_hash || !name_can_be_packed(name))
            return profile_fail(error, PROFILE_INCONSISTENT,
                                "function name %" PRIu64 " of %" PRIu64 " is damaged",
                                profile->name_count - walk.names_left, profile->name_count);
        checked_name = name.data;
    }
    return true;
}

static bool check_records(const IndexedProfile *profile, GError **error) {
    IndexedWalk walk = indexed_walk(profile);
    while (indexed_walk_next(&walk))
        continue;
    if (walk.met_uniformity)
        return profile_fail(error, PROFILE_UNSUPPORTED,
                            "it has the uniformity data of code for a GPU; merge it with "
                            "llvm-profdata");
    if (walk.buckets.failed)
        return profile_fail(error, PROFILE_INCONSISTENT,
                            "the records of function %" PRIu64 " of %" PRIu64 " are damaged",
                            profile->name_count - walk.names_left, profile->name_count);
    if (walk.left_in_bucket > 0 || reader_left(&walk.buckets) >= WORD)
        return profile_fail(error, PROFILE_INCONSISTENT,
                            "it holds more functions than the %" PRIu64 " that its table counts",
                            profile->name_count);
    return true;
}

static bool fail_cut(Bytes file, const char *part, GError **error) {
    return profile_fail(error, PROFILE_TRUNCATED, "it is cut short (%zu bytes, %s)", file.size,
                        part);
}

static bool read_version(Reader *reader, IndexedProfile *profile, GError **error) {
    reader_u64(reader); /* the magic number */
    uint64_t word = reader_u64(reader);
    if (reader->failed)
        return fail_cut(reader->bytes, "within its header", error);
    profile->version = (uint32_t)word;
    profile->flags = word & PROFILE_FLAGS;
    if (profile->version < INDEXED_OLDEST || profile->version > INDEXED_NEWEST)
        return profile_fail(error, PROFILE_UNKNOWN_VERSION,
                            "it has indexed version %u, and covfarm reads versions %u to %u "
                            "(LLVM %u to %u)",
                            profile->version, INDEXED_OLDEST, INDEXED_NEWEST, LLVM_OLDEST_KNOWN,
                            LLVM_NEWEST_KNOWN);
    return profile_flags_check(profile->flags, error);
}

static void skip_summary(Reader *reader) {
    uint64_t fields = reader_u64(reader);
    uint64_t cutoffs = reader_u64(reader);
    reader_take_array(reader, fields, WORD);
    reader_take_array(reader, cutoffs, CUTOFF_SIZE);
}

static bool read_header(Reader *reader, IndexedProfile *profile, Offsets *offsets, GError **error) {
    if (!read_version(reader, profile, error))
        return false;
    unsigned version = profile->version;
    reader_u64(reader); /* unused */
    uint64_t hash_type = reader_u64(reader);
    offsets->table = reader_u64(reader);
    if (version >= INDEXED_WITH_MEMPROF)
        reader_u64(reader);
    offsets->binary_ids = version >= INDEXED_WITH_BINARY_IDS ? reader_u64(reader) : 0;
    offsets->traces = version >= INDEXED_WITH_TRACES ? reader_u64(reader) : 0;
    offsets->vtable_names = version >= INDEXED_WITH_VTABLES ? reader_u64(reader) : 0;
    skip_summary(reader);
    if (profile->flags & PROFILE_CONTEXT_SENSITIVE)
        skip_summary(reader);
    if (reader->failed)
        return fail_cut(reader->bytes, "within its header", error);
    if (hash_type != 0 || offsets->table < reader->offset)
        return profile_fail(error, PROFILE_INCONSISTENT, "its header is damaged");
    return true;
}

/* A part that begins with its size. There is none at offset 0. */
static Bytes take_part(Reader *reader, uint64_t offset) {
    if (offset == 0)
        return (Bytes){0};
    reader_seek(reader, offset);
    return reader_take(reader, reader_u64(reader));
}

bool indexed_read_records(Bytes file, IndexedProfile *profile, GError **error) {
    *profile = (IndexedProfile){0};
    if (!indexed_has_magic(file))
        return profile_fail(error, PROFILE_WRONG_MAGIC,
                            "it is not an indexed profile (wrong magic number)");
    Reader reader = reader_of(file);
    Offsets offsets = {0};
    if (!read_header(&reader, profile, &offsets, error))
        return false;
    profile->buckets = reader_take(&reader, offsets.table - reader.offset);
    if (reader.failed)
        return profile_fail(error, PROFILE_TRUNCATED,
                            "it is cut short (%zu of over %" PRIu64 " bytes)", file.size,
                            offsets.table);
    uint64_t bucket_count = reader_u64(&reader);
    profile->name_count = reader_u64(&reader);
    reader_take_array(&reader, bucket_count, WORD);
    profile->binary_ids = take_part(&reader, offsets.binary_ids);
    profile->vtable_names = take_part(&reader, offsets.vtable_names);
    if (reader.failed || offsets.traces > file.size)
        return fail_cut(file, "after its functions", error);
    return binary_ids_check(profile->binary_ids, error) && check_records(profile, error);
}

bool indexed_read(Bytes file, IndexedProfile *profile, GError **error) {
    return indexed_read_records(file, profile, error) && indexed_check_names(profile, false, error);
}
