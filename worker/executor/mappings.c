#include "worker/executor/mappings.h"

#include "proto/wire.h"
#include "shared/base/error.h"
#include "shared/base/order.h"
#include "shared/binary/coverage_mapping.h"
#include "worker/capture/builds_run.h"
#include "worker/capture/module_files.h"
#include "worker/executor/source_texts.h"

#include <sys/stat.h>

/* A build folder may hold a hundred large programs, of which the tests run two. The sources of
 * those beyond this limit are read when a test has first run them. */
enum {
    MOST_MAPPING_BYTES_AT_START = 64 << 20
};

struct Mappings {
    const OpenJob *job;
    GMutex lock;
    SourceTexts *texts;
    GHashTable *uses; /* "<module id> <path>" to MappingUse */
};

/* The paths that its functions name, sorted, as the keys of a tree. */
static GTree *list_sources(Binary *binary, GError **error) {
    g_autoptr(CoverageMapping) mapping = coverage_mapping_of(binary, error);
    g_autoptr(GArray) records = mapping ? coverage_mapping_records(mapping, error) : NULL;
    if (!records)
        return NULL;
    g_autoptr(GTree) paths = g_tree_new_full(compare_string_keys, NULL, g_free, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_auto(MappedFunction) function = mapped_function_new();
    for (guint i = 0; i < records->len; i++) {
        if (!mapping_record_read_files(&g_array_index(records, MappingRecord, i), &function)) {
            fail(error, ERROR_FAILED, "its coverage mapping is damaged");
            return NULL;
        }
        for (guint j = 0; j < function.files->len; j++)
            if (g_hash_table_add(seen, function.files->pdata[j]))
                g_tree_insert(paths, g_strdup(function.files->pdata[j]), NULL);
    }
    return g_steal_pointer(&paths);
}

static bool add_sources(const Mappings *mappings, Binary *binary, ModuleMapping *mapping,
                        GError **error) {
    struct stat program;
    if (stat(binary_facts(binary)->path, &program) != 0)
        return fail_errno(error, "cannot read it");
    g_autoptr(GTree) paths = list_sources(binary, error);
    for (GTreeNode *node = paths ? g_tree_node_first(paths) : NULL; node;
         node = g_tree_node_next(node)) {
        SourceFile *source = source_texts_take(mappings->texts, g_tree_node_key(node), &program);
        if (source)
            MESSAGE_APPEND(mapping, sources, source);
    }
    return paths != NULL;
}

static void read_early(const Mappings *mappings, const char *program, uint64_t *room) {
    g_autoptr(Binary) binary = binary_open(program, NULL);
    uint64_t size = binary ? binary_section(binary, "__llvm_covfun").size : 0;
    if (size == 0 || size > *room)
        return;
    *room -= size;
    g_autoptr(ModuleMapping) unused = MESSAGE_NEW(module_mapping);
    add_sources(mappings, binary, unused, NULL);
}

void mappings_read_sources(Mappings *mappings) {
    const JobSpec *spec = mappings->job->spec;
    uint64_t room = MOST_MAPPING_BYTES_AT_START;
    for (size_t i = 0; i < spec->output->n_likely_programs; i++)
        read_early(mappings, spec->output->likely_programs[i], &room);
    for (size_t i = 0; i < spec->n_programs; i++)
        read_early(mappings, spec->programs[i]->path, &room);
}

Mappings *mappings_new(const OpenJob *job, int64_t began_ns) {
    Mappings *mappings = g_new(Mappings, 1);
    *mappings = (Mappings){
        .job = job,
        .texts = source_texts_new(job, began_ns),
        .uses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, message_free),
    };
    g_mutex_init(&mappings->lock);
    return mappings;
}

void mappings_free(Mappings *mappings) {
    if (!mappings)
        return;
    g_hash_table_unref(mappings->uses);
    source_texts_free(mappings->texts);
    g_mutex_clear(&mappings->lock);
    g_free(mappings);
}

static ProtobufCBinaryData borrow_section(Binary *binary, const char *name) {
    Bytes bytes = binary_section(binary, name).bytes;
    return (ProtobufCBinaryData){bytes.size, (uint8_t *)bytes.data};
}

static bool store_mapping(const Mappings *mappings, Binary *binary, MappingUse *use,
                          GError **error) {
    g_autoptr(ModuleMapping) owned = MESSAGE_NEW(module_mapping);
    owned->build = binary_build(binary);
    if (!add_sources(mappings, binary, owned, error))
        return false;
    ModuleMapping whole = *owned;
    whole.file_lists = borrow_section(binary, "__llvm_covmap");
    whole.functions = borrow_section(binary, "__llvm_covfun");
    whole.unused_names = borrow_section(binary, "__llvm_covnames");
    if (mappings->job->spec->capture->n_only_sources > 0)
        whole.names = borrow_section(binary, "__llvm_prf_names");
    if (module_mapping__get_packed_size(&whole) > MAX_UNPACKED_SIZE)
        return fail(error, ERROR_FAILED, "its coverage mapping is over the limit of %d MiB",
                    MAX_UNPACKED_SIZE >> 20);
    g_autoptr(GBytes) encoding = message_pack(&whole);
    ContentHash id = content_hash(bytes_of(encoding));
    if (!module_files_put(mappings->job->scratch, &id, bytes_of(encoding), error))
        return false;
    use->mapping = message_bytes(&id, sizeof id);
    return true;
}

static MappingUse *read_mapping(const Mappings *mappings, const Collected *collected,
                                const ModuleUse *module) {
    MappingUse *use = MESSAGE_NEW(mapping_use);
    use->module = message_bytes(module->id.data, module->id.len);
    use->path = g_strdup(module->path);
    g_autoptr(GError) error = NULL;
    g_autoptr(Binary) binary = builds_open_module(collected, module, &error);
    if (binary && binary_facts(binary)->has_coverage_mapping)
        store_mapping(mappings, binary, use, &error);
    if (error)
        use->failure = g_strdup(error->message);
    return use;
}

void mappings_describe(Mappings *mappings, Collected *collected) {
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&mappings->lock);
    for (size_t i = 0; i < collected->n_modules; i++) {
        const ModuleUse *module = collected->modules[i];
        ContentHash id;
        if (!content_hash_from_bytes(BYTES_OF_FIELD(module->id), &id))
            continue;
        g_autofree char *key = g_strconcat(content_hash_text(&id).text, " ", module->path, NULL);
        MappingUse *use = g_hash_table_lookup(mappings->uses, key);
        if (!use) {
            use = read_mapping(mappings, collected, module);
            g_hash_table_insert(mappings->uses, g_steal_pointer(&key), use);
        }
        MESSAGE_APPEND(collected, mappings, message_copy(use));
    }
}
