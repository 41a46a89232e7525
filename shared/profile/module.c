/* A module is a view of its encoding, which docs/architecture.md describes. What is derived from it
 * is made on first use, once, whichever thread asks. */
#include "shared/profile/module.h"

#include "shared/base/writer.h"
#include "shared/profile/record_names.h"

#include <inttypes.h>

#define MODULE_MAGIC UINT64_C(0x646f6d66766f6381) /* "\x81" "covfmod" */

enum {
    MODULE_FORMAT = 1,
    HEADER_SIZE = 64,
    RECORD_SIZE = 42,
    NAME_STORE_BLOCK = 1 << 16,

    /* Shared counters and empty value sites take no room in a raw file, so without a bound a small
     * one could ask for gigabytes. */
    FREE_PLACES = 1 << 20,
    PLACES_PER_COUNTER = 16,
};

struct Module {
    GBytes *encoding;
    ContentHash id;
    ModuleInfo info;
    Bytes records;

    uint8_t *used_places;

    GMutex names_lock;
    Bytes *names;
    GArray *other_names;
    GStringChunk *name_store;
    GError *names_error;
};

Module *module_ref(Module *module) {
    return g_atomic_rc_box_acquire(module);
}

static void module_clear(gpointer data) {
    Module *module = data;
    g_bytes_unref(module->encoding);
    g_free(module->used_places);
    g_mutex_clear(&module->names_lock);
    g_free(module->names);
    g_clear_pointer(&module->other_names, g_array_unref);
    g_clear_pointer(&module->name_store, g_string_chunk_free);
    g_clear_error(&module->names_error);
}

void module_unref(Module *module) {
    if (module)
        g_atomic_rc_box_release_full(module, module_clear);
}

const ContentHash *module_id(const Module *module) {
    return &module->id;
}

GBytes *module_encoding(const Module *module) {
    return module->encoding;
}

const ModuleInfo *module_info(const Module *module) {
    return &module->info;
}

FunctionRecord module_record(const Module *module, uint32_t index) {
    g_assert(index < module->info.shape.records);
    Reader reader =
        reader_of((Bytes){module->records.data + ((size_t)index * RECORD_SIZE), RECORD_SIZE});
    FunctionRecord record;
    record.name_hash = reader_u64(&reader);
    record.function_hash = reader_u64(&reader);
    record.first_counter = reader_u32(&reader);
    record.counter_count = reader_u32(&reader);
    record.first_bitmap_byte = reader_u32(&reader);
    record.bitmap_size = reader_u32(&reader);
    record.first_site = reader_u32(&reader);
    /* With a loop here the record is built in memory and copied, which is far slower. */
    record.site_counts[VALUE_CALL_TARGET] = reader_u16(&reader);
    record.site_counts[VALUE_MEMORY_SIZE] = reader_u16(&reader);
    record.site_counts[VALUE_VTABLE] = reader_u16(&reader);
    return record;
}

void module_prefetch_record(const Module *module, uint32_t index) {
    const uint8_t *record = module->records.data + ((size_t)index * RECORD_SIZE);
    __builtin_prefetch(record);
    __builtin_prefetch(record + RECORD_SIZE - 1);
}

static void write_record(GString *out, const FunctionRecord *record) {
    write_u64(out, record->name_hash);
    write_u64(out, record->function_hash);
    write_u32(out, record->first_counter);
    write_u32(out, record->counter_count);
    write_u32(out, record->first_bitmap_byte);
    write_u32(out, record->bitmap_size);
    write_u32(out, record->first_site);
    for (ValueKind kind = 0; kind < VALUE_KINDS; kind++)
        write_u16(out, record->site_counts[kind]);
}

/* All of the encoding that comes before the names. */
static GString *encode_front(const ModuleInfo *info, const FunctionRecord *records) {
    GString *out = g_string_sized_new(HEADER_SIZE + info->binary_ids.size +
                                      ((size_t)info->shape.records * RECORD_SIZE));
    write_u64(out, MODULE_MAGIC);
    write_u32(out, MODULE_FORMAT);
    write_u16(out, (uint16_t)info->raw_version);
    write_u16(out, (uint16_t)info->indexed_version);
    write_u64(out, info->flags);
    write_u32(out, info->shape.records);
    write_u32(out, info->shape.counters);
    write_u32(out, info->shape.bitmap_bytes);
    write_u32(out, info->shape.sites);
    write_u64(out, info->binary_ids.size);
    write_u64(out, info->names.size);
    write_u64(out, info->vtable_names.size);
    write_bytes(out, info->binary_ids);
    for (uint32_t i = 0; i < info->shape.records; i++)
        write_record(out, &records[i]);
    return out;
}

void module_write(const ModuleInfo *info, const FunctionRecord *records, FILE *out) {
    g_autoptr(GString) front = encode_front(info, records);
    const Bytes parts[] = {bytes_written(front), info->names, info->vtable_names};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (parts[i].size > 0)
            fwrite(parts[i].data, 1, parts[i].size, out);
}

Module *module_new(const ModuleInfo *info, const FunctionRecord *records, GError **error) {
    GString *out = encode_front(info, records);
    write_bytes(out, info->names);
    write_bytes(out, info->vtable_names);
    g_autoptr(GBytes) encoding = g_string_free_to_bytes(out);
    return module_decode(encoding, error);
}

static bool read_sections(Module *module, GError **error) {
    Reader reader = reader_of(bytes_of(module->encoding));
    if (reader_u64(&reader) != MODULE_MAGIC)
        return profile_fail(error, PROFILE_WRONG_MAGIC, "it is not a covfarm module");
    uint32_t format = reader_u32(&reader);
    if (!reader.failed && format != MODULE_FORMAT)
        return profile_fail(error, PROFILE_UNKNOWN_VERSION,
                            "it is a module of format %u, and this covfarm reads format %d", format,
                            MODULE_FORMAT);
    ModuleInfo *info = &module->info;
    info->raw_version = reader_u16(&reader);
    info->indexed_version = reader_u16(&reader);
    info->flags = reader_u64(&reader);
    info->shape.records = reader_u32(&reader);
    info->shape.counters = reader_u32(&reader);
    info->shape.bitmap_bytes = reader_u32(&reader);
    info->shape.sites = reader_u32(&reader);
    uint64_t ids_size = reader_u64(&reader);
    uint64_t names_size = reader_u64(&reader);
    uint64_t vtable_names_size = reader_u64(&reader);
    info->binary_ids = reader_take(&reader, ids_size);
    module->records = reader_take_array(&reader, info->shape.records, RECORD_SIZE);
    info->names = reader_take(&reader, names_size);
    info->vtable_names = reader_take(&reader, vtable_names_size);
    if (reader.failed)
        return profile_fail(error, PROFILE_TRUNCATED, "the module is cut short (%zu bytes)",
                            reader.bytes.size);
    if (reader_left(&reader) > 0 || (info->flags & ~PROFILE_KNOWN_FLAGS))
        return profile_fail(error, PROFILE_INCONSISTENT, "the module's header is damaged");
    return binary_ids_check(info->binary_ids, error);
}

static bool check_records(const Module *module, GError **error) {
    const ProfileShape *shape = &module->info.shape;
    uint64_t places = 0; /* records may share theirs, and each is written out in full */
    for (uint32_t i = 0; i < shape->records; i++) {
        FunctionRecord record = module_record(module, i);
        uint64_t sites = record_site_count(&record);
        if (record.counter_count == 0 ||
            (uint64_t)record.first_counter + record.counter_count > shape->counters ||
            (uint64_t)record.first_bitmap_byte + record.bitmap_size > shape->bitmap_bytes ||
            record.first_site + sites > shape->sites)
            return profile_fail(error, PROFILE_INCONSISTENT,
                                "function record %u of %u points outside its counters", i + 1,
                                shape->records);
        places += sites + record.counter_count + record.bitmap_size;
    }
    if (places >
        FREE_PLACES + (PLACES_PER_COUNTER * ((uint64_t)shape->counters + shape->bitmap_bytes)))
        return profile_fail(error, PROFILE_INCONSISTENT,
                            "its records claim far more counters and value sites (%" PRIu64
                            ") than it has counters (%u)",
                            places, shape->counters);
    places = MAX(places, (uint64_t)shape->counters + shape->bitmap_bytes + shape->sites);
    if (places > PROFILE_PLACE_LIMIT)
        return profile_fail(error, PROFILE_INCONSISTENT,
                            "it claims %" PRIu64 " counters; the limit is %d", places,
                            PROFILE_PLACE_LIMIT);
    return true;
}

Module *module_decode(GBytes *encoding, GError **error) {
    g_autoptr(Module) module = g_atomic_rc_box_new0(Module);
    module->encoding = g_bytes_ref(encoding);
    g_mutex_init(&module->names_lock);
    if (!read_sections(module, error) || !check_records(module, error))
        return NULL;
    module->id = content_hash(bytes_of(encoding));
    return g_steal_pointer(&module);
}

static void set_bits(uint8_t *bits, size_t first, size_t count) {
    for (size_t i = first; i < first + count; i++)
        bits[i / 8] |= (uint8_t)(1U << (i % 8));
}

const uint8_t *module_used_places(Module *module) {
    if (g_once_init_enter(&module->used_places)) {
        const ProfileShape *shape = &module->info.shape;
        size_t bitmap = shape->counters;
        size_t sites = bitmap + shape->bitmap_bytes;
        uint8_t *used = g_malloc0(((sites + shape->sites) / 8) + 1);
        for (uint32_t i = 0; i < shape->records; i++) {
            FunctionRecord record = module_record(module, i);
            set_bits(used, record.first_counter, record.counter_count);
            set_bits(used, bitmap + record.first_bitmap_byte, record.bitmap_size);
            set_bits(used, sites + record.first_site, record_site_count(&record));
        }
        g_once_init_leave(&module->used_places, used);
    }
    return module->used_places;
}

const Bytes *module_names(Module *module, GError **error) {
    g_mutex_lock(&module->names_lock);
    if (!module->names && !module->names_error) {
        module->name_store = g_string_chunk_new(NAME_STORE_BLOCK);
        module->other_names = g_array_new(FALSE, FALSE, sizeof(HashedName));
        uint32_t count = module->info.shape.records;
        g_autofree uint64_t *hashes = g_new(uint64_t, count);
        for (uint32_t i = 0; i < count; i++)
            hashes[i] = module_record(module, i).name_hash;
        module->names = record_names_find(module->info.names, hashes, count, module->name_store,
                                          module->other_names, &module->names_error);
    }
    g_mutex_unlock(&module->names_lock);
    if (module->names_error)
        g_propagate_error(error, g_error_copy(module->names_error));
    return module->names;
}

bool module_each_name(Module *module, HashedNameVisitor *visit, void *context, GError **error) {
    const Bytes *names = module_names(module, error);
    for (uint32_t i = 0; names && i < module->info.shape.records; i++)
        visit(names[i], module_record(module, i).name_hash, context);
    for (guint i = 0; names && i < module->other_names->len; i++) {
        const HashedName *other = &g_array_index(module->other_names, HashedName, i);
        visit(other->name, other->hash, context);
    }
    return names != NULL;
}

void module_prepare(Module *module) {
    module_names(module, NULL);
}
