#include "coverage/fingerprint/records.h"

#include "coverage/fingerprint/mix.h"
#include "shared/profile/raw_profile.h"

static bool check_kind(const Image *image, uint64_t version_word, GError **error) {
    if (!image_section_named(image, "__llvm_prf_cnts"))
        return lack(error, "it is not instrumented");
    if (version_word == 0)
        return lack(error, "it has lost its local symbols; link without -Wl,--discard-all, and "
                           "do not strip it");
    if (!first_release_writing((uint32_t)version_word) ||
        (version_word & PROFILE_FLAGS & ~PROFILE_KNOWN_FLAGS))
        return lack(error, "it writes a version of raw profile that covfarm does not read");
    if ((version_word & PROFILE_IR) && !(version_word & (PROFILE_ENTRY_FIRST | PROFILE_ENTRY_ONLY)))
        return lack(error, "it does not count the entry of each function; compile with "
                           "-fprofile-instr-generate, or add -mllvm -pgo-instrument-entry");
    if (version_word & PROFILE_TEMPORAL)
        return lack(error, "it writes temporal profiles, which depend on the order of functions");
    return true;
}

static uint64_t layout_of(const FunctionRecord *record) {
    uint64_t hash = mix(mix(record->name_hash, record->function_hash),
                        ((uint64_t)record->counter_count << 32) | record->bitmap_size);
    for (int kind = 0; kind < VALUE_KINDS; kind++)
        hash = mix(hash, record->site_counts[kind]);
    return hash;
}

GArray *records_read(const Image *image, uint64_t version_word, GError **error) {
    if (!check_kind(image, version_word, error))
        return NULL;
    const Section *loaded = image_section_named(image, "__llvm_prf_data");
    const Section *section = loaded ? loaded : image_section_named(image, "__llvm_covdata");
    if (!section) {
        lack(error, "it keeps its profile records in debug information; compile with "
                    "-mllvm -profile-correlate=binary instead");
        return NULL;
    }
    g_autoptr(GArray) records = g_array_new(FALSE, FALSE, sizeof(Record));
    for (Reader reader = reader_of(section->bytes); reader_left(&reader) > 0;) {
        uint64_t offset = reader.offset;
        RawRecord raw = raw_record_read(&reader, (uint32_t)version_word, sizeof(uint64_t));
        if (reader.failed) {
            lack(error, "it has profile records that are cut short");
            return NULL;
        }
        uint64_t address = loaded ? section->address + offset : 0;
        Record record = {
            .name_hash = raw.record.name_hash,
            .function_hash = raw.record.function_hash,
            .layout = layout_of(&raw.record),
            .address = address,
            .size = reader.offset - offset,
            .counters = address + raw.counter_pointer,
            .counters_size = raw.record.counter_count * profile_counter_size(version_word),
            .bitmap = address + raw.bitmap_pointer,
            .bitmap_size = raw.record.bitmap_size,
        };
        g_array_append_val(records, record);
    }
    return g_steal_pointer(&records);
}
