#include "coordinator/finish/job_bundle.h"

#include "coordinator/finish/artifacts.h"
#include "coordinator/finish/reuse.h"
#include "coordinator/finish/summary.h"
#include "coordinator/store/block_store.h"
#include "coverage/bundle/builder.h"
#include "coverage/bundle/reuse_index.h"
#include "shared/job/problem.h"

enum {
    MOST_NAMED = 100 /* modules without a mapping; tests may build and remove any number */
};

typedef struct {
    guint count;
    char *first;
} Tally;

typedef struct {
    Finishing *finishing;
    BundleBuilder *builder;
    BundleTest *tests;
    GStringChunk *codes;
    GHashTable *uses;    /* a module's id to a GPtrArray of its MappingUse, the earliest first */
    GHashTable *sources; /* a path to its SourceFile, in one of `mappings` */
    GPtrArray *mappings; /* the builder borrows from these and from `tables` */
    GPtrArray *tables;
    Tally unmapped;
    Tally edited;
    Tally unread;
} Bundling;

static void bundling_clear(Bundling *bundling) {
    bundle_builder_free(bundling->builder);
    g_free(bundling->tests);
    g_string_chunk_free(bundling->codes);
    g_hash_table_unref(bundling->uses);
    g_hash_table_unref(bundling->sources);
    g_ptr_array_unref(bundling->mappings);
    g_ptr_array_unref(bundling->tables);
    g_free(bundling->unmapped.first);
    g_free(bundling->edited.first);
    g_free(bundling->unread.first);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bundling, bundling_clear)

static void tally(Tally *tally, const char *what) {
    if (tally->count++ == 0)
        tally->first = g_strdup(what);
}

static const OutputSpec *output_of(const Bundling *bundling) {
    return bundling->finishing->job->record.spec->output;
}

/* ---- What the deltas said ---- */

static void add_use(Bundling *bundling, const MappingUse *use) {
    ContentHash id;
    if (!content_hash_from_bytes(BYTES_OF_FIELD(use->module), &id))
        return;
    GPtrArray *known = g_hash_table_lookup(bundling->uses, &id);
    if (!known) {
        known = g_ptr_array_new_with_free_func(message_free);
        g_hash_table_insert(bundling->uses, g_memdup2(&id, sizeof id), known);
    }
    for (guint i = 0; i < known->len; i++) {
        const MappingUse *earlier = known->pdata[i];
        if (g_str_equal(earlier->path, use->path) && (earlier->mapping.len || !use->mapping.len))
            return;
    }
    g_ptr_array_add(known, message_copy(use));
}

static bool read_entry(const Entry *entry, void *context) {
    Bundling *bundling = context;
    for (size_t i = 0; i < entry->results->n_mappings; i++)
        add_use(bundling, entry->results->mappings[i]);
    for (size_t i = 0; i < entry->results->n_results; i++) {
        const TestResult *result = entry->results->results[i];
        BundleTest *test = &bundling->tests[result->index];
        test->verdict = result->verdict;
        test->code = g_string_chunk_insert_const(bundling->codes, result->code);
        test->duration_ms = result->duration_ms;
        test->attempts = result->attempts;
    }
    return true;
}

/* ---- Modules ---- */

/* Several files may be one module. That of the path which the summary names goes first. */
static const MappingUse *choose_use(const GPtrArray *uses, const char *path) {
    const MappingUse *best = NULL;
    for (guint i = 0; uses && i < uses->len; i++) {
        const MappingUse *use = uses->pdata[i];
        if (!best || (use->mapping.len && (!best->mapping.len || g_str_equal(use->path, path))))
            best = use;
    }
    return best;
}

static ModuleMapping *load_mapping(Store *store, const MappingUse *use) {
    ContentHash id;
    g_autoptr(GBytes) encoding = use && content_hash_from_bytes(BYTES_OF_FIELD(use->mapping), &id)
                                     ? store_mapping(store, &id)
                                     : NULL;
    return encoding ? message_unpack(&module_mapping__descriptor, bytes_of(encoding).data,
                                     bytes_of(encoding).size)
                    : NULL;
}

static const char *why_unmapped(const MappingUse *use) {
    if (!use)
        return "only workers of an earlier release ran it, and they send no coverage mapping";
    if (use->mapping.len)
        return "the coordinator's copy of its coverage mapping is damaged";
    return *use->failure ? use->failure : "it has no coverage mapping (-fcoverage-mapping)";
}

/* A program that is built for PGO has no mapping, which is news only to one who asks for a bundle.
 */
static void note_unmapped(Bundling *bundling, const char *path, const MappingUse *use) {
    g_autofree char *what =
        g_strdup_printf("%s: %s", *path ? path : "a program without a name", why_unmapped(use));
    tally(&bundling->unmapped, what);
    bool has_none = use && !use->mapping.len && !*use->failure;
    if ((!has_none || output_of(bundling)->bundle) && bundling->unmapped.count <= MOST_NAMED)
        g_ptr_array_add(bundling->finishing->problems,
                        problem_new(PROBLEM_NO_MAPPING, "no bundle can hold %s", what));
}

/* Without build ids, programs from different sources can be one module, whose counts are one sum.
 */
static void warn_of_twins(const Bundling *bundling, const GPtrArray *uses, const MappingUse *chosen,
                          const ModuleMapping *mapping) {
    for (guint i = 0; i < uses->len; i++) {
        const MappingUse *use = uses->pdata[i];
        g_autoptr(ModuleMapping) other =
            bytes_equal(BYTES_OF_FIELD(use->mapping), BYTES_OF_FIELD(chosen->mapping))
                ? NULL
                : load_mapping(bundling->finishing->store, use);
        if (!other ||
            (bytes_equal(BYTES_OF_FIELD(other->functions), BYTES_OF_FIELD(mapping->functions)) &&
             bytes_equal(BYTES_OF_FIELD(other->file_lists), BYTES_OF_FIELD(mapping->file_lists))))
            continue;
        g_autofree char *warning =
            g_strdup_printf("the counts of %s are added to those of %s, since nothing in their "
                            "profiles tells the two apart; link them with -Wl,--build-id",
                            use->path, chosen->path);
        bundle_builder_warn(bundling->builder, warning);
        return;
    }
}

static void note_sources(const Bundling *bundling, const ModuleMapping *mapping) {
    for (size_t i = 0; i < mapping->n_sources; i++) {
        SourceFile *source = mapping->sources[i];
        SourceFile *known = g_hash_table_lookup(bundling->sources, source->path);
        if (known)
            source->is_newer = known->is_newer =
                known->is_newer || source->is_newer ||
                (known->text.len && source->text.len &&
                 !bytes_equal(BYTES_OF_FIELD(known->text), BYTES_OF_FIELD(source->text)));
        if (!known || (!known->text.len && source->text.len))
            g_hash_table_replace(bundling->sources, source->path, source);
    }
}

/* The workers list only the sources that count. */
static char *place_source(const char *path, const void *sources) {
    return g_hash_table_contains((GHashTable *)sources, path) ? g_strdup(path) : NULL;
}

static bool add_module(Bundling *bundling, const ModuleTotal *total, GError **error) {
    Module *module = counter_sum_module(total->sum);
    const GPtrArray *uses = g_hash_table_lookup(bundling->uses, module_id(module));
    const MappingUse *use = choose_use(uses, total->use->path);
    ModuleMapping *mapping = load_mapping(bundling->finishing->store, use);
    if (!mapping) {
        note_unmapped(bundling, total->use->path, use);
        return true;
    }
    CountTable *counts = count_table_of_sum(total->sum);
    g_ptr_array_add(bundling->mappings, mapping);
    g_ptr_array_add(bundling->tables, counts);
    note_sources(bundling, mapping);
    warn_of_twins(bundling, uses, use, mapping);
    ModuleInput input = {
        .path = use->path,
        .build = mapping->build,
        .file_lists = BYTES_OF_FIELD(mapping->file_lists),
        .functions = BYTES_OF_FIELD(mapping->functions),
        .names = {BYTES_OF_FIELD(mapping->names), BYTES_OF_FIELD(mapping->unused_names)},
        .named_by = mapping->names.len ? NULL : module,
        .counts = counts};
    return bundle_builder_add_module(bundling->builder, &input, error);
}

/* ---- Sources ---- */

static void add_source(Bundling *bundling, const SourceFile *source) {
    ContentHash hash;
    bool is_known = content_hash_from_bytes(BYTES_OF_FIELD(source->text), &hash);
    bool is_wanted = !output_of(bundling)->no_sources;
    uint64_t size;
    g_autoptr(GBytes) text =
        is_known && is_wanted ? store_block(bundling->finishing->store, &hash, &size) : NULL;
    if (text)
        bundle_builder_add_source_block(bundling->builder, source->path, &(Block){hash, size, text},
                                        source->is_newer);
    else if (is_known)
        bundle_builder_add_source_hash(bundling->builder, source->path, &hash, source->is_newer);
    else
        bundle_builder_add_source(bundling->builder, source->path, NULL, source->is_newer);
    if (is_wanted && !text)
        tally(source->is_edited ? &bundling->edited : &bundling->unread, source->path);
}

static void note_lacking_texts(const Bundling *bundling, Tally tally, const char *cause) {
    if (tally.count > 0)
        g_ptr_array_add(bundling->finishing->problems,
                        problem_new(PROBLEM_NO_SOURCE,
                                    "the bundle lacks the text of sources that %s (%u in all, the "
                                    "first is %s)",
                                    cause, tally.count, tally.first));
}

static void add_sources(Bundling *bundling) {
    g_autoptr(GPtrArray) paths = bundle_builder_missing_sources(bundling->builder);
    for (guint i = 0; i < paths->len; i++)
        add_source(bundling, g_hash_table_lookup(bundling->sources, paths->pdata[i]));
    note_lacking_texts(bundling, bundling->edited, "were edited after the job began");
    if (output_of(bundling)->bundle)
        note_lacking_texts(bundling, bundling->unread,
                           bundling->finishing->job->record.spec->shipment
                               ? "were not shipped"
                               : "the workers could not read");
}

/* ---- The whole ---- */

static GBytes *map_index(const Finishing *finishing, GError **error) {
    const char *name = output_types[OUTPUT_PER_TEST].artifact;
    g_autofree char *path = g_build_filename(finishing->folder, name, NULL);
    return artifact_is_listed(finishing->status, name) ? map_file(path, error)
                                                       : g_bytes_new(NULL, 0);
}

/* Gives NULL and no error if no module has a mapping. */
static Bundle *build(Bundling *bundling, GError **error) {
    Finishing *finishing = bundling->finishing;
    const Job *job = finishing->job;
    for (uint32_t i = 0; i < job->test_count; i++)
        bundling->tests[i].name = job->tests[i].name;
    store_each_entry(finishing->store, job->record.id, read_entry, bundling);
    for (guint i = 0; i < finishing->modules->len; i++)
        if (!add_module(bundling, finishing->modules->pdata[i], error))
            return NULL;
    if (bundling->unmapped.count > 0) {
        if (bundling->mappings->len == 0)
            return NULL;
        g_autofree char *warning =
            g_strdup_printf("%u of the job's programs are NOT COUNTED. The first is %s",
                            bundling->unmapped.count, bundling->unmapped.first);
        bundle_builder_warn(bundling->builder, warning);
    }
    add_sources(bundling);
    g_autoptr(GBytes) index = map_index(finishing, error);
    if (!index)
        return NULL;
    json_auto_t *summary = summary_of_job(finishing);
    g_autoptr(BlockSet) reusable =
        job->record.spec->capture->traces_inputs ? reuse_gather_kept(finishing, summary) : NULL;
    Bundle *bundle = bundle_builder_finish(
        bundling->builder, &(JobInput){summary, bundling->tests, job->test_count, bytes_of(index)},
        error);
    if (bundle && reusable)
        bundle_take_reuse_blocks(bundle, 0, reusable);
    return bundle;
}

static Bundle *make_bundle(Finishing *finishing, GError **error) {
    g_auto(Bundling) bundling = {
        .finishing = finishing,
        .tests = g_new0(BundleTest, finishing->job->test_count),
        .codes = g_string_chunk_new(1 << 8),
        .uses = g_hash_table_new_full(content_hash_bucket, content_hash_equal, g_free,
                                      (GDestroyNotify)g_ptr_array_unref),
        .sources = g_hash_table_new(g_str_hash, g_str_equal),
        .mappings = g_ptr_array_new_with_free_func(message_free),
        .tables = g_ptr_array_new_with_free_func((GDestroyNotify)count_table_free),
    };
    bundling.builder = bundle_builder_new(&(BundleSettings){.name = "the bundle",
                                                            .purpose = BUNDLE_TO_KEEP,
                                                            .map = place_source,
                                                            .map_context = bundling.sources});
    return build(&bundling, error);
}

bool job_bundle_write(Finishing *finishing, GError **error) {
    const char *name = output_types[OUTPUT_BUNDLE].artifact;
    g_autoptr(GError) cause = NULL;
    g_autoptr(Bundle) bundle = make_bundle(finishing, &cause);
    if (cause)
        g_ptr_array_add(
            finishing->problems,
            problem_new(PROBLEM_NO_MAPPING, "cannot make a bundle: %s", cause->message));
    if (!bundle)
        return true;
    if (finishing->durable) { /* the store has a checksum for each block */
        MESSAGE_APPEND(finishing->status, artifact_hashes, (ProtobufCBinaryData){0});
        MESSAGE_APPEND(finishing->status, artifacts, g_strdup(name));
        finishing->bundle = g_steal_pointer(&bundle);
        return true;
    }
    g_autoptr(AtomicFile) file = finishing_open_artifact(finishing, name, error);
    g_autoptr(GPtrArray) blocks = bundle_blocks(bundle);
    if (file)
        blocks_write(blocks, atomic_file_stream(file));
    return file && finishing_commit_artifact(finishing, file, name, error);
}
