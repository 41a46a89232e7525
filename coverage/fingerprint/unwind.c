#include "coverage/fingerprint/unwind.h"

#include "coverage/fingerprint/mix.h"

#include <dwarf.h>

/* What several frames share: a CIE. */
typedef struct {
    uint64_t hash;
    uint64_t personality;
    uint8_t address_encoding;
    uint8_t table_encoding;
    bool has_extras;
} Shared;

static uint64_t read_value(Reader *reader, uint8_t encoding) {
    switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return reader_u64(reader);
    case DW_EH_PE_udata4:
        return reader_u32(reader);
    case DW_EH_PE_sdata4:
        return (uint64_t)(int64_t)(int32_t)reader_u32(reader);
    default:
        reader_fail(reader);
        return 0;
    }
}

static uint64_t read_address(Reader *reader, const Section *section, uint8_t encoding) {
    uint64_t place = section->address + reader->offset;
    uint64_t value = read_value(reader, encoding);
    if ((encoding & 0x70) == DW_EH_PE_pcrel)
        return value ? place + value : 0;
    if ((encoding & 0x70) != DW_EH_PE_absptr)
        reader_fail(reader);
    return value;
}

/* A reader of the entry at an offset, which stands after the entry's length and ends with it. */
static Reader entry_at(const Section *section, uint64_t offset) {
    Reader reader = reader_of(section->bytes);
    reader_seek(&reader, offset);
    uint32_t length = reader_u32(&reader);
    if (length > reader_left(&reader))
        reader_fail(&reader);
    else
        reader.bytes.size = reader.offset + length;
    return reader;
}

static uint64_t hash_rest(Reader *reader) {
    return hash_bytes(without_padding(reader_take(reader, reader_left(reader))));
}

static bool read_shared(const Section *section, uint64_t offset, Shared *shared) {
    Reader reader = entry_at(section, offset);
    *shared = (Shared){.table_encoding = DW_EH_PE_omit};
    if (reader_u32(&reader) != 0)
        return false;
    uint8_t version = reader_u8(&reader);
    const char *letters = reader_string(&reader);
    uint64_t code_factor = reader_uleb(&reader);
    uint64_t data_factor = reader_uleb(&reader);
    uint64_t return_register = version == 1 ? reader_u8(&reader) : reader_uleb(&reader);
    uint64_t hash = mix(hash_text(letters), mix3(code_factor, data_factor, return_register));
    shared->has_extras = *letters == 'z';
    if (shared->has_extras) {
        reader_uleb(&reader);
        letters++;
    }
    for (; *letters; letters++) {
        if (*letters == 'R') {
            shared->address_encoding = reader_u8(&reader);
        } else if (*letters == 'L') {
            shared->table_encoding = reader_u8(&reader);
        } else if (*letters == 'P') {
            uint8_t encoding = reader_u8(&reader);
            shared->personality = read_address(&reader, section, encoding);
            hash = mix(hash, encoding);
        } else if (!strchr("SBG", *letters)) {
            return false;
        }
    }
    shared->hash = mix(hash, hash_rest(&reader));
    return !reader.failed;
}

static Frame read_frame(Reader *reader, const Section *section, const Shared *shared) {
    Frame frame = {.personality = shared->personality};
    frame.start = read_address(reader, section, shared->address_encoding);
    frame.size = read_value(reader, shared->address_encoding);
    if (shared->has_extras) {
        uint64_t size = reader_uleb(reader);
        uint64_t end = reader->offset + size;
        if (size > 0 && shared->table_encoding != DW_EH_PE_omit)
            frame.exception_table = read_address(reader, section, shared->table_encoding);
        reader_seek(reader, end);
    }
    frame.hash = mix3(shared->hash, frame.size, hash_rest(reader));
    return frame;
}

GArray *unwind_frames(const Image *image, GError **error) {
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(Frame));
    const Section *section = image_section_named(image, ".eh_frame");
    Shared shared = {0};
    uint64_t shared_offset = 0;
    bool has_shared = false;
    for (uint64_t offset = 0; section && offset < section->bytes.size;) {
        Reader reader = entry_at(section, offset);
        uint64_t here = reader.offset;
        offset = reader.bytes.size;
        uint32_t distance = reader_left(&reader) > 0 ? reader_u32(&reader) : 0;
        if (distance != 0) {
            if (!has_shared || here - distance != shared_offset) {
                shared_offset = here - distance;
                has_shared = read_shared(section, shared_offset, &shared);
            }
            Frame frame = read_frame(&reader, section, &shared);
            g_array_append_val(frames, frame);
        }
        if (reader.failed || (distance != 0 && !has_shared)) {
            lack(error, "it has unwind tables in a form that covfarm does not read");
            return NULL;
        }
    }
    return g_steal_pointer(&frames);
}
