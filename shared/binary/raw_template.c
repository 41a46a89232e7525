#include "shared/binary/raw_template.h"

#include "shared/base/writer.h"

#include <elfutils/libdwelf.h>

enum {
    MOST_HEADER_WORDS = 32
};

static void write_build_id(GString *out, Binary *binary) {
    const void *id = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(binary_elf(binary), &id);
    if (size <= 0)
        return;
    write_u64(out, (uint64_t)size);
    write_bytes(out, (Bytes){id, (size_t)size});
    write_padding(out);
}

bool binary_raw_template(Binary *binary, uint64_t version, GString *storage, RawProfile *raw,
                         GError **error) {
    if (!raw_version_check((uint32_t)version, error))
        return false;
    if (binary_facts(binary)->pointer_size != sizeof(uint64_t))
        return profile_fail(error, PROFILE_UNSUPPORTED, "it is a 32-bit program");
    const RawLayout *layout = &first_release_writing((uint32_t)version)->layout;
    BinarySection records = binary_section(binary, "__llvm_prf_data");
    BinarySection counters = binary_section(binary, "__llvm_prf_cnts");
    BinarySection bitmap = binary_section(binary, "__llvm_prf_bits");
    RawTemplate parts = {.records = records.bytes,
                         .names = binary_section(binary, "__llvm_prf_names").bytes,
                         .vtable_names = binary_section(binary, "__llvm_prf_vns").bytes};
    write_build_id(storage, binary);
    size_t ids_size = storage->len;

    /* A field that the version lacks has place 0, where the magic number goes last. */
    uint64_t header[MOST_HEADER_WORDS] = {0};
    header[RAW_WORD_BINARY_IDS_SIZE] = ids_size;
    header[RAW_WORD_RECORDS] = records.size / record_offsets(layout, sizeof(uint64_t)).size;
    header[RAW_WORD_COUNTERS] = counters.size / profile_counter_size(version);
    header[layout->names_size] = parts.names.size;
    header[layout->counters_delta] = counters.address - records.address;
    header[layout->bitmap_size] = bitmap.size;
    header[layout->bitmap_delta] = bitmap.address - records.address;
    header[layout->vtables ? layout->vtables + 1 : 0] = parts.vtable_names.size;
    header[RAW_WORD_VERSION] = version;
    header[RAW_WORD_MAGIC] = RAW_MAGIC_64;
    for (size_t i = 0; i < layout->words; i++)
        write_u64(storage, header[i]);

    Reader made = reader_of(bytes_written(storage));
    parts.binary_ids = reader_take(&made, ids_size);
    parts.header = reader_take(&made, reader_left(&made));
    return raw_profile_from_template(&parts, raw, error);
}
