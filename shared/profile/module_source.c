/* Modules made from raw profiles and from other modules. */
#include "shared/profile/module.h"

#include "shared/base/writer.h"
#include "shared/profile/names.h"

#include <stdlib.h>

static ModuleInfo info_of(const RawProfile *raw) {
    return (ModuleInfo){
        .raw_version = raw->version,
        .flags = raw->flags,
        .shape = raw->shape,
        .binary_ids = raw->parts.binary_ids,
        .names = raw->parts.names,
        .vtable_names = raw->parts.vtable_names,
    };
}

static FunctionRecord *records_of(const RawProfile *raw) {
    FunctionRecord *records = g_new(FunctionRecord, raw->shape.records);
    for (RawWalk walk = {.raw = raw}; raw_walk_next(&walk);)
        records[walk.done - 1] = walk.record;
    return records;
}

Module *module_from_raw(const RawProfile *raw, GError **error) {
    if (raw_profile_is_correlated(raw)) {
        g_autofree char *id = binary_ids_first(raw->parts.binary_ids);
        profile_fail(error, PROFILE_UNRESOLVED,
                     "it holds counters only: its functions are described in the binary that "
                     "wrote it (build id %s)",
                     *id ? id : "unknown");
        return NULL;
    }
    ModuleInfo info = info_of(raw);
    g_autofree FunctionRecord *records = records_of(raw);
    return module_new(&info, records, error);
}

void module_write_from_raw(const RawProfile *raw, FILE *out) {
    ModuleInfo info = info_of(raw);
    g_autofree FunctionRecord *records = records_of(raw);
    module_write(&info, records, out);
}

static bool records_equal(const FunctionRecord *a, const FunctionRecord *b) {
    return a->name_hash == b->name_hash && a->function_hash == b->function_hash &&
           a->first_counter == b->first_counter && a->counter_count == b->counter_count &&
           a->first_bitmap_byte == b->first_bitmap_byte && a->bitmap_size == b->bitmap_size &&
           a->site_counts[VALUE_CALL_TARGET] == b->site_counts[VALUE_CALL_TARGET] &&
           a->site_counts[VALUE_MEMORY_SIZE] == b->site_counts[VALUE_MEMORY_SIZE] &&
           a->site_counts[VALUE_VTABLE] == b->site_counts[VALUE_VTABLE];
}

bool module_matches_but_for_records(const Module *module, const RawProfile *raw) {
    const ModuleInfo *info = module_info(module);
    if (info->raw_version != raw->version || info->flags != raw->flags ||
        info->shape.counters != raw->shape.counters || info->shape.sites != raw->shape.sites ||
        info->shape.bitmap_bytes != raw->shape.bitmap_bytes ||
        !bytes_equal(info->binary_ids, raw->parts.binary_ids))
        return false;
    if (raw_profile_is_correlated(raw))
        return info->binary_ids.size > 0;
    return info->shape.records == raw->shape.records &&
           bytes_equal(info->names, raw->parts.names) &&
           bytes_equal(info->vtable_names, raw->parts.vtable_names);
}

bool module_matches(const Module *module, const RawProfile *raw) {
    if (!module_matches_but_for_records(module, raw))
        return false;
    for (RawWalk walk = {.raw = raw}; raw_walk_next(&walk);) {
        FunctionRecord known = module_record(module, walk.done - 1);
        if (!records_equal(&known, &walk.record))
            return false;
    }
    return true;
}

Module *module_restrict(Module *module, const GArray *name_hashes, GError **error) {
    const Bytes *names = module_names(module, error);
    if (!names)
        return NULL;
    ModuleInfo info = *module_info(module);
    g_autoptr(GArray) records = g_array_new(FALSE, FALSE, sizeof(FunctionRecord));
    g_autoptr(GString) packed = g_string_new(NULL);
    for (uint32_t i = 0; i < info.shape.records && name_hashes->len > 0; i++) {
        FunctionRecord record = module_record(module, i);
        if (bsearch(&record.name_hash, name_hashes->data, name_hashes->len, sizeof(uint64_t),
                    compare_u64)) {
            g_array_append_val(records, record);
            names_append(packed, names[i]);
        }
    }
    info.shape.records = records->len;
    info.names = bytes_written(packed);
    return module_new(&info, (const FunctionRecord *)records->data, error);
}
