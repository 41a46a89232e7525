#include "shared/binary/coverage_mapping.h"

#include "shared/base/error.h"
#include "shared/base/hash.h"
#include "shared/profile/names.h"
#include "shared/profile/prefetch.h"

/* Versions as the section stores them. */
enum {
    VERSION_OLDEST = 3,
    VERSION_WITH_DIRECTORY = 5, /* the first name of a list is the compiler's working folder */
    VERSION_NEWEST = 6,
};

/* The low bits of a region's first number are a term. If that is zero, the rest tells its kind. */
enum {
    TERM_BITS = 2,
    TERM_MASK = (1 << TERM_BITS) - 1,
    EXPANSION_BIT = 1 << TERM_BITS,
    KIND_SHIFT = TERM_BITS + 1,
    PATH_LIMIT = 1 << 16,
    SMALLEST_REGION = 5, /* bytes */
    SMALL_RECORD = 64,
};

#define GAP_BIT (UINT32_C(1) << 31) /* of the end column */

struct CoverageMapping {
    GHashTable *file_lists; /* the hash of a list's bytes -> GPtrArray of paths */
    GStringChunk *paths;
    GHashTable *absolute_paths; /* the ContentHash of a path as it is listed -> the path */
    GHashTable *units;          /* the last component of a unit's path -> the first such path */
    GHashTable *namesake_units; /* paths */
    Bytes functions;
};

static bool fail_damaged(GError **error, const char *part, size_t offset) {
    return profile_fail(error, PROFILE_INCONSISTENT,
                        "its coverage mapping is damaged (at byte %zu of its %s)", offset, part);
}

/* The sections' last entries may lack their padding. */
static void skip_padding(Reader *reader) {
    reader_take(reader, MIN(-reader->offset % sizeof(uint64_t), reader_left(reader)));
}

/* A count of things that each take at least a byte. */
static uint32_t read_count(Reader *reader) {
    return reader_at_most(reader, (uint32_t)MIN(reader_left(reader), UINT32_MAX));
}

static const char *keep_path(CoverageMapping *mapping, const char *directory, Bytes name) {
    g_autofree char *path = text_of_bytes(name);
    bool resolvable = g_path_is_absolute(path) || g_path_is_absolute(directory);
    g_autofree char *whole =
        resolvable ? g_canonicalize_filename(path, g_path_is_absolute(path) ? NULL : directory)
                   : g_build_filename(directory, path, NULL);
    return g_string_chunk_insert_const(mapping->paths, whole);
}

/* Each unit lists all its headers, so llc's lists have some 100,000 paths, of which 2,000 differ.
 */
static const char *path_of(CoverageMapping *mapping, const char *directory, Bytes name) {
    if (name.size == 0 || name.data[0] != '/')
        return keep_path(mapping, directory, name);
    ContentHash hash = content_hash(name);
    const char *path = g_hash_table_lookup(mapping->absolute_paths, &hash);
    if (!path) {
        path = keep_path(mapping, directory, name);
        g_hash_table_insert(mapping->absolute_paths, g_memdup2(&hash, sizeof hash), (char *)path);
    }
    return path;
}

static GPtrArray *read_file_list(CoverageMapping *mapping, Bytes list, uint32_t version) {
    Reader reader = reader_of(list);
    uint64_t count = reader_uleb(&reader);
    uint64_t plain_size = reader_uleb(&reader);
    uint64_t packed_size = reader_uleb(&reader);
    Bytes stored = reader_take(&reader, packed_size ? packed_size : plain_size);
    g_autofree uint8_t *plain = packed_size ? inflate_exactly(stored, plain_size) : NULL;
    if (reader.failed || (packed_size && !plain))
        return NULL;

    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    const char *directory = "";
    Reader names = reader_of(plain ? (Bytes){plain, plain_size} : stored);
    for (uint64_t i = 0; i < count; i++) {
        Bytes name = reader_take(&names, reader_uleb(&names));
        if (names.failed || name.size > PATH_LIMIT)
            return NULL;
        const char *path = path_of(mapping, directory, name);
        g_ptr_array_add(paths, (char *)path);
        if (i == 0 && version >= VERSION_WITH_DIRECTORY)
            directory = path;
    }
    return g_steal_pointer(&paths);
}

static void note_unit(CoverageMapping *mapping, char *path) {
    char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    char *first = g_hash_table_lookup(mapping->units, name);
    if (!first) {
        g_hash_table_insert(mapping->units, name, path);
    } else if (first != path) {
        g_hash_table_add(mapping->namesake_units, first);
        g_hash_table_add(mapping->namesake_units, path);
    }
}

bool coverage_mapping_has_namesake_unit(const CoverageMapping *mapping, const char *path) {
    return g_hash_table_contains(mapping->namesake_units, path);
}

bool coverage_mapping_has_namesake_units(const CoverageMapping *mapping) {
    return g_hash_table_size(mapping->namesake_units) > 0;
}

static bool read_file_lists(CoverageMapping *mapping, Bytes section, GError **error) {
    g_autoptr(GChecksum) md5 = g_checksum_new(G_CHECKSUM_MD5);
    for (Reader reader = reader_of(section); reader_left(&reader) > 0; skip_padding(&reader)) {
        size_t offset = reader.offset;
        reader_u32(&reader); /* older formats count their functions here */
        uint32_t size = reader_u32(&reader);
        reader_u32(&reader); /* and give their size here */
        uint32_t version = reader_u32(&reader);
        if (!reader.failed && (version < VERSION_OLDEST || version > VERSION_NEWEST))
            return profile_fail(error, PROFILE_UNKNOWN_VERSION,
                                "its coverage mapping has version %u, and covfarm reads versions "
                                "%d to %d (LLVM 11 to 23)",
                                version, VERSION_OLDEST, VERSION_NEWEST);
        Bytes list = reader_take(&reader, size);
        GPtrArray *paths = read_file_list(mapping, list, version);
        if (!paths)
            return fail_damaged(error, "file names", offset);
        g_hash_table_insert(mapping->file_lists, hash_key(name_hash(md5, list)), paths);
        guint unit = version >= VERSION_WITH_DIRECTORY;
        if (unit < paths->len)
            note_unit(mapping, paths->pdata[unit]);
    }
    return true;
}

CoverageMapping *coverage_mapping_new(Bytes file_lists, Bytes functions, GError **error) {
    g_autoptr(CoverageMapping) mapping = g_new0(CoverageMapping, 1);
    mapping->file_lists =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    mapping->paths = g_string_chunk_new(PATH_LIMIT);
    mapping->absolute_paths =
        g_hash_table_new_full(content_hash_bucket, content_hash_equal, g_free, NULL);
    mapping->units = g_hash_table_new(g_str_hash, g_str_equal);
    mapping->namesake_units = g_hash_table_new(NULL, NULL);
    mapping->functions = functions;
    return read_file_lists(mapping, file_lists, error) ? g_steal_pointer(&mapping) : NULL;
}

CoverageMapping *coverage_mapping_of(Binary *binary, GError **error) {
    Bytes file_lists = binary_section(binary, "__llvm_covmap").bytes;
    if (file_lists.size == 0) {
        fail(error, ERROR_INVALID,
             "it has no coverage mapping: build it with -fcoverage-mapping, and do not strip it");
        return NULL;
    }
    return coverage_mapping_new(file_lists, binary_section(binary, "__llvm_covfun").bytes, error);
}

void coverage_mapping_free(CoverageMapping *mapping) {
    if (!mapping)
        return;
    g_hash_table_unref(mapping->file_lists);
    g_hash_table_unref(mapping->absolute_paths);
    g_hash_table_unref(mapping->units);
    g_hash_table_unref(mapping->namesake_units);
    g_string_chunk_free(mapping->paths);
    g_free(mapping);
}

#define LAST_BYTES UINT64_C(0x8080808080808080) /* a number's last byte lacks this bit */

/* The sizes of a mapping's numbers follow no pattern, so a loop over their bytes is mispredicted
 * about once for each. This has no branch that depends on the size. */
G_ALWAYS_INLINE static inline uint32_t read_u32_uleb(Reader *reader) {
    Reader ahead = *reader;
    uint64_t word = reader_u64(&ahead);
    uint64_t ends = ~word & LAST_BYTES;
    word &= ~LAST_BYTES & (ends ^ (ends - 1));
    if (G_UNLIKELY(ahead.failed || ends == 0 || word >> 36))
        return reader_at_most(reader, UINT32_MAX);
    reader_take(reader, ((unsigned)__builtin_ctzll(ends) / 8) + 1);
    return (uint32_t)((word & 0x7f) | (word >> 1 & 0x7f << 7) | (word >> 2 & 0x7f << 14) |
                      (word >> 3 & 0x7f << 21) | (word >> 4 & UINT64_C(0xf) << 28));
}

static inline void skip_numbers(Reader *reader, uint64_t count) {
    while (count >= sizeof(uint64_t) && reader_left(reader) >= sizeof(uint64_t))
        count -= ((~reader_u64(reader) & LAST_BYTES) >> 7) * (LAST_BYTES >> 7) >> 56;
    while (count > 0 && !reader->failed)
        count -= reader_u8(reader) < 0x80;
}

static inline Term term_of(Reader *reader, uint32_t encoded, const MappedFunction *function) {
    Term term = {encoded & TERM_MASK, encoded >> TERM_BITS};
    if (term.kind >= TERM_DIFFERENCE && term.index >= function->expressions->len)
        reader_fail(reader);
    return term;
}

G_ALWAYS_INLINE static inline Term read_term(Reader *reader, const MappedFunction *function) {
    return term_of(reader, read_u32_uleb(reader), function);
}

G_ALWAYS_INLINE static inline void read_region_kind(Reader *reader, const MappedFunction *function,
                                                    Region *region) {
    uint32_t head = read_u32_uleb(reader);
    if (head & TERM_MASK) {
        region->count = term_of(reader, head, function);
        return;
    }
    if (head & EXPANSION_BIT) {
        region->kind = REGION_EXPANSION;
        region->expanded_file = head >> KIND_SHIFT;
        if (region->expanded_file >= function->files->len)
            reader_fail(reader);
        return;
    }
    region->kind = head >> KIND_SHIFT; /* RegionKind has LLVM's numbers */
    if (region->kind == REGION_BRANCH || region->kind == REGION_MCDC_BRANCH) {
        region->count = read_term(reader, function);
        region->false_count = read_term(reader, function);
    }
    if (region->kind == REGION_MCDC_DECISION) {
        region->decision.bitmap_place = read_u32_uleb(reader);
        region->decision.conditions = reader_at_most(reader, INT16_MAX);
    } else if (region->kind == REGION_MCDC_BRANCH) {
        region->condition.number = (uint16_t)reader_at_most(reader, INT16_MAX);
        region->condition.next[true] = (uint16_t)reader_at_most(reader, INT16_MAX);
        region->condition.next[false] = (uint16_t)reader_at_most(reader, INT16_MAX);
    } else if (region->kind > REGION_MCDC_BRANCH || region->kind == REGION_EXPANSION) {
        reader_fail(reader);
    }
}

/* Nearly always, a region's lines since the last one, its column and its further lines each take
 * one byte. */
G_ALWAYS_INLINE static inline void read_three(Reader *reader, uint32_t *numbers) {
    Reader ahead = *reader;
    uint32_t word = reader_u32(&ahead);
    if (G_LIKELY(!ahead.failed && (word & (uint32_t)LAST_BYTES >> 8) == 0)) {
        reader_take(reader, 3);
        numbers[0] = word & 0xff;
        numbers[1] = word >> 8 & 0xff;
        numbers[2] = word >> 16 & 0xff;
        return;
    }
    numbers[0] = read_u32_uleb(reader);
    numbers[1] = read_u32_uleb(reader);
    numbers[2] = read_u32_uleb(reader);
}

G_ALWAYS_INLINE static inline void read_regions(Reader *reader, MappedFunction *function,
                                                uint32_t file) {
    uint64_t line = 0;
    guint first = function->regions->len;
    uint32_t count = reader_at_most(
        reader, (uint32_t)MIN(reader_left(reader) / SMALLEST_REGION, UINT32_MAX - first));
    Region *regions = (Region *)g_array_set_size(function->regions, first + count)->data;
    for (guint i = first; i < first + count; i++) {
        Region *region = &regions[i];
        *region = (Region){.kind = REGION_CODE, .file = file};
        read_region_kind(reader, function, region);
        uint32_t place[3];
        read_three(reader, place);
        line += place[0];
        region->first_column = place[1];
        uint64_t last_line = line + place[2];
        region->end_column = read_u32_uleb(reader);
        if (last_line > UINT32_MAX)
            reader_fail(reader);
        region->first_line = (uint32_t)line;
        region->last_line = (uint32_t)last_line;
        if (region->end_column & GAP_BIT) {
            region->kind = REGION_GAP;
            region->end_column &= ~GAP_BIT;
        }
        if (region->first_column == 0 && region->end_column == 0) { /* whole lines */
            region->first_column = 1;
            region->end_column = UINT32_MAX;
        }
    }
}

/* ---- Functions ---- */

MappedFunction mapped_function_new(void) {
    return (MappedFunction){.files = g_ptr_array_new(),
                            .expressions = g_array_new(FALSE, FALSE, sizeof(Expression)),
                            .regions = g_array_new(FALSE, FALSE, sizeof(Region))};
}

void mapped_function_clear(MappedFunction *function) {
    g_ptr_array_unref(function->files);
    g_array_unref(function->expressions);
    g_array_unref(function->regions);
}

static bool read_body(MappedFunction *function, Bytes body, bool with_expressions) {
    Reader reader = reader_of(body);
    function->body = body;
    g_array_set_size(function->expressions, read_count(&reader));
    if (!with_expressions)
        skip_numbers(&reader, 2 * (uint64_t)function->expressions->len);
    for (guint i = 0; with_expressions && i < function->expressions->len; i++) {
        Expression *expression = &g_array_index(function->expressions, Expression, i);
        expression->left = read_term(&reader, function);
        expression->right = read_term(&reader, function);
    }
    g_array_set_size(function->regions, 0);
    for (uint32_t file = 0; file < function->files->len; file++)
        read_regions(&reader, function, file);
    return !reader.failed;
}

bool mapped_function_decode(MappedFunction *function, uint32_t file_count, Bytes body,
                            bool with_expressions) {
    if (file_count > MIN(body.size, G_MAXINT))
        return false;
    if (function->files->len != file_count || (file_count > 0 && function->files->pdata[0])) {
        g_ptr_array_set_size(function->files, 0);
        g_ptr_array_set_size(function->files, (gint)file_count);
    }
    return read_body(function, body, with_expressions);
}

bool mapping_record_read_files(const MappingRecord *record, MappedFunction *function) {
    Reader reader = reader_of(record->encoded);
    function->name_hash = record->name_hash;
    function->function_hash = record->function_hash;
    g_ptr_array_set_size(function->files, 0);
    for (uint32_t left = read_count(&reader); left > 0; left--) {
        uint64_t index = reader_uleb(&reader);
        if (index >= record->unit_paths->len)
            return false;
        g_ptr_array_add(function->files, record->unit_paths->pdata[index]);
    }
    function->body = reader_take(&reader, reader_left(&reader));
    return !reader.failed;
}

bool mapping_record_decode(const MappingRecord *record, MappedFunction *function) {
    return mapping_record_read_files(record, function) && read_body(function, function->body, true);
}

bool mapping_record_is_stand_in(const MappingRecord *record) {
    if (record->function_hash != 0)
        return false;
    Reader reader = reader_of(record->encoded);
    skip_numbers(&reader, read_count(&reader));
    skip_numbers(&reader, 2 * (uint64_t)read_count(&reader));
    bool has_regions = read_count(&reader) > 0;
    return has_regions && reader_uleb(&reader) == TERM_ZERO && !reader.failed;
}

static bool read_record(const CoverageMapping *mapping, Reader *reader, MappingRecord *record) {
    prefetch_ahead(reader);
    record->name_hash = reader_u64(reader);
    uint32_t size = reader_u32(reader);
    record->function_hash = reader_u64(reader);
    record->unit_paths = g_hash_table_lookup(mapping->file_lists, hash_key(reader_u64(reader)));
    record->encoded = reader_take(reader, size);
    return !reader->failed && record->unit_paths;
}

GArray *coverage_mapping_records(const CoverageMapping *mapping, GError **error) {
    g_autoptr(GArray) records = g_array_sized_new(FALSE, FALSE, sizeof(MappingRecord),
                                                  (guint)(mapping->functions.size / SMALL_RECORD));
    for (Reader reader = reader_of(mapping->functions); reader_left(&reader) > 0;
         skip_padding(&reader)) {
        size_t offset = reader.offset;
        MappingRecord record;
        if (!read_record(mapping, &reader, &record)) {
            fail_damaged(error, "functions", offset);
            return NULL;
        }
        g_array_append_val(records, record);
    }
    return g_steal_pointer(&records);
}

bool coverage_mapping_each(const CoverageMapping *mapping, FunctionVisitor *visit, void *context,
                           GError **error) {
    g_auto(MappedFunction) function = mapped_function_new();
    for (Reader reader = reader_of(mapping->functions); reader_left(&reader) > 0;
         skip_padding(&reader)) {
        size_t offset = reader.offset;
        MappingRecord record;
        if (!read_record(mapping, &reader, &record) || !mapping_record_decode(&record, &function))
            return fail_damaged(error, "functions", offset);
        visit(&function, context);
    }
    return true;
}

const char *mapped_function_source(const MappedFunction *function) {
    g_autofree bool *expanded = g_new0(bool, function->files->len);
    for (guint i = 0; i < function->regions->len; i++) {
        const Region *region = &g_array_index(function->regions, Region, i);
        if (region->kind == REGION_EXPANSION)
            expanded[region->expanded_file] = true;
    }
    for (guint file = 0; file < function->files->len; file++)
        if (!expanded[file])
            return function->files->pdata[file];
    return NULL;
}
