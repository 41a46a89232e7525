#include "client/inspect/describe_binary.h"

#include "client/inspect/describe.h"
#include "shared/binary/coverage_mapping.h"

typedef struct {
    GHashTable *functions; /* name hashes */
    GHashTable *files;
} MappedSets;

static void note_mapped(const MappedFunction *function, void *context) {
    MappedSets *sets = context;
    g_hash_table_add(sets->functions, hash_key(function->name_hash));
    for (guint i = 0; i < function->files->len; i++)
        g_hash_table_add(sets->files, function->files->pdata[i]);
}

static bool describe_mapping(json_t *description, Binary *binary, GError **error) {
    g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) files = g_hash_table_new(NULL, NULL);
    g_autoptr(CoverageMapping) mapping = coverage_mapping_of(binary, error);
    if (!mapping ||
        !coverage_mapping_each(mapping, note_mapped, &(MappedSets){functions, files}, error))
        return false;
    describe_number(description, "mapped_functions", g_hash_table_size(functions));
    describe_number(description, "source_files", g_hash_table_size(files));
    return true;
}

static void describe_instrumentation(json_t *description, Binary *binary) {
    static const char *const places[] = {[CORRELATION_NONE] = "its profiles",
                                         [CORRELATION_BINARY] = "the binary",
                                         [CORRELATION_DEBUG_INFO] = "debug information"};
    uint64_t flags;
    unsigned version = binary_raw_version(binary, &flags);
    unsigned major = binary_llvm_major(binary, 0);
    if (version)
        describe_number(description, "raw_version", version);
    if (major)
        json_object_set_new(description, "llvm", json_sprintf("%u", major));
    if (binary_symbol(binary, "__llvm_profile_raw_version").size > 0) { /* or it was stripped */
        describe_kind(description, flags);
        describe_number(description, "counters",
                        binary_section(binary, "__llvm_prf_cnts").size /
                            profile_counter_size(flags));
    }
    describe_text(description, "records_in", places[binary_facts(binary)->correlation]);
    g_autofree char *name = binary_profile_name(binary);
    if (name)
        describe_text(description, "profile_name", name);
}

bool describe_binary(json_t *description, const char *path, GError **error) {
    g_autoptr(Binary) binary = binary_open(path, error);
    if (!binary)
        return false;
    const BinaryFacts *facts = binary_facts(binary);
    describe_number(description, "pointer_bits", 8UL * facts->pointer_size);
    if (facts->is_linked)
        describe_text(description, "linking", facts->is_static ? "static" : "dynamic");
    else
        describe_text(description, "linking", "not linked");
    json_object_set_new(description, "build_ids",
                        *facts->build_id ? json_pack("[s]", facts->build_id) : json_array());
    json_object_set_new(description, "instrumented", json_boolean(facts->is_instrumented));
    if (facts->is_instrumented)
        describe_instrumentation(description, binary);
    json_object_set_new(description, "coverage_mapping", json_boolean(facts->has_coverage_mapping));
    /* An object file keeps each function's mapping in a section of its own. */
    return !facts->has_coverage_mapping || !facts->is_linked ||
           describe_mapping(description, binary, error);
}
