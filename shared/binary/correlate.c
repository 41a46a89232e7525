#include "shared/binary/correlate.h"

#include "shared/base/writer.h"
#include "shared/profile/names.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

enum {
    TAG_LLVM_ANNOTATION = 0x6000,
    NESTING_LIMIT = 256,
};

typedef struct {
    const RawProfile *raw;
    uint64_t counters_address;
    uint64_t bitmap_address;
    GArray *records;
    GHashTable *placed; /* the addresses of the counters that have a record */
    GString *names;
    GChecksum *md5;
} Correlator;

/* Copies of an inline function share their counters, and those that the linker dropped point
 * nowhere. Returns whether the record was taken. */
static bool add_record(Correlator *correlator, FunctionRecord record, uint64_t counters,
                       uint64_t bitmap) {
    memset(record.site_counts, 0, sizeof record.site_counts); /* such a profile has no values */
    if (!raw_record_place(correlator->raw, &record, counters - correlator->counters_address,
                          bitmap - correlator->bitmap_address) ||
        !g_hash_table_add(correlator->placed, hash_key(counters)))
        return false;
    g_array_append_val(correlator->records, record);
    return true;
}

static void read_sections(Correlator *correlator, Binary *binary) {
    const RawProfile *raw = correlator->raw;
    Reader reader = reader_of(binary_section(binary, "__llvm_covdata").bytes);
    while (reader_left(&reader) > 0) {
        RawRecord next = raw_record_read(&reader, raw->version, raw->pointer_size);
        if (!reader.failed)
            add_record(correlator, next.record, next.counter_pointer, next.bitmap_pointer);
    }
    write_bytes(correlator->names, binary_section(binary, "__llvm_covnames").bytes);
}

static bool variable_address(Dwarf_Die *variable, Dwarf_Addr *address) {
    Dwarf_Attribute location;
    Dwarf_Op *steps;
    size_t count;
    if (!dwarf_attr(variable, DW_AT_location, &location) ||
        dwarf_getlocation(&location, &steps, &count) != 0 || count == 0)
        return false;
    if (steps->atom == DW_OP_addr) {
        *address = steps->number;
        return true;
    }
    Dwarf_Attribute indexed;
    return dwarf_getlocation_attr(&location, steps, &indexed) == 0 &&
           dwarf_formaddr(&indexed, address) == 0;
}

/* A function's counters are a variable whose annotations give the rest of its record. */
static void read_variable(Correlator *correlator, Dwarf_Die *variable) {
    const char *name = NULL;
    Dwarf_Word hash = 0;
    Dwarf_Word count = 0;
    Dwarf_Die note;
    for (int end = dwarf_child(variable, &note); !end; end = dwarf_siblingof(&note, &note)) {
        Dwarf_Attribute value;
        if (dwarf_tag(&note) != TAG_LLVM_ANNOTATION ||
            !dwarf_attr(&note, DW_AT_const_value, &value))
            continue;
        const char *key = dwarf_diename(&note);
        if (g_strcmp0(key, "Function Name") == 0)
            name = dwarf_formstring(&value);
        else if (g_strcmp0(key, "CFG Hash") == 0)
            dwarf_formudata(&value, &hash);
        else if (g_strcmp0(key, "Num Counters") == 0)
            dwarf_formudata(&value, &count);
    }
    Dwarf_Addr address;
    if (!name || count > PROFILE_PLACE_LIMIT || !variable_address(variable, &address))
        return;
    Bytes text = bytes_of_text(name);
    FunctionRecord record = {.name_hash = name_hash(correlator->md5, text),
                             .function_hash = hash,
                             .counter_count = (uint32_t)count};
    if (add_record(correlator, record, address, 0))
        names_append(correlator->names, text);
}

static void read_scope(Correlator *correlator, Dwarf_Die *scope, unsigned depth) {
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) == DW_TAG_variable)
            read_variable(correlator, &child);
        else if (depth < NESTING_LIMIT)
            read_scope(correlator, &child, depth + 1);
    }
}

static void read_debug_info(Correlator *correlator, Binary *binary) {
    Dwarf *dwarf = dwarf_begin_elf(binary_elf(binary), DWARF_C_READ, NULL);
    Dwarf_CU *unit = NULL;
    Dwarf_Die top;
    Dwarf_Die split;
    uint8_t type;
    while (dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, &type, &top, &split) == 0)
        read_scope(correlator, type == DW_UT_skeleton && split.addr ? &split : &top, 0);
    dwarf_end(dwarf);
}

static bool check_owner(Binary *binary, const RawProfile *raw, GError **error) {
    const BinaryFacts *facts = binary_facts(binary);
    g_autofree char *id = binary_ids_first(raw->parts.binary_ids);
    if (*id && !g_str_equal(id, facts->build_id))
        return profile_fail(error, PROFILE_UNRESOLVED,
                            "it holds counters only, of build id %s, and %s is another build", id,
                            facts->path);
    if (binary_section(binary, "__llvm_prf_cnts").size !=
        raw->shape.counters * profile_counter_size(raw->flags))
        return profile_fail(error, PROFILE_UNRESOLVED,
                            "it holds counters only, and not as many as %s has", facts->path);
    return true;
}

Module *binary_correlated_module(Binary *binary, const RawProfile *raw, GError **error) {
    if (!check_owner(binary, raw, error))
        return NULL;
    g_autoptr(GArray) records = g_array_new(FALSE, FALSE, sizeof(FunctionRecord));
    g_autoptr(GHashTable) placed = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(GChecksum) md5 = g_checksum_new(G_CHECKSUM_MD5);
    Correlator correlator = {
        .raw = raw,
        .counters_address = binary_section(binary, "__llvm_prf_cnts").address,
        .bitmap_address = binary_section(binary, "__llvm_prf_bits").address,
        .records = records,
        .placed = placed,
        .names = names,
        .md5 = md5,
    };
    /* Not by the profile's flag, which only IR instrumentation sets. */
    if (binary_facts(binary)->correlation == CORRELATION_BINARY)
        read_sections(&correlator, binary);
    else
        read_debug_info(&correlator, binary);
    if (records->len == 0) {
        profile_fail(error, PROFILE_UNRESOLVED,
                     "it holds counters only, and %s lacks the debug information or the "
                     "__llvm_covdata section that describes them; use the file as it was before "
                     "it was stripped",
                     binary_facts(binary)->path);
        return NULL;
    }
    ModuleInfo info = {
        .raw_version = raw->version,
        .flags = raw->flags,
        .shape = raw->shape,
        .binary_ids = raw->parts.binary_ids,
        .names = bytes_written(names),
    };
    info.shape.records = records->len;
    return module_new(&info, (const FunctionRecord *)records->data, error);
}

Module *module_of_profile(const RawProfile *raw, const char *const *owners, GError **error) {
    if (!raw_profile_is_correlated(raw) || !*owners)
        return module_from_raw(raw, error);
    g_autoptr(Module) module = NULL;
    g_autoptr(GError) cause = NULL;
    bool has_build_id = raw->parts.binary_ids.size > 0;
    for (; *owners && !(module && has_build_id); owners++) {
        g_clear_error(&cause);
        g_autoptr(Binary) binary = binary_open(*owners, &cause);
        g_autoptr(Module) found = binary ? binary_correlated_module(binary, raw, &cause) : NULL;
        if (found && module && !content_hash_equal(module_id(found), module_id(module))) {
            profile_fail(error, PROFILE_UNRESOLVED,
                         "it holds counters only and no build id, and fits both %s and another "
                         "binary",
                         *owners);
            return NULL;
        }
        if (!module)
            module = g_steal_pointer(&found);
    }
    if (!module)
        g_propagate_error(error, g_steal_pointer(&cause));
    return g_steal_pointer(&module);
}
