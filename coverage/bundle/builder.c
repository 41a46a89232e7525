/* A module's functions are sorted into the files that define them. Finishing then takes two passes
 * over the files, each on every CPU. The first works out the totals, and hands the regions that lie
 * in macros to the files that define those macros. The second packs the blocks. */
#include "coverage/bundle/builder.h"

#include "coverage/bundle/part_format.h"
#include "coverage/bundle/root_format.h"
#include "coverage/engine/parallel.h"
#include "shared/base/order.h"
#include "shared/base/writer.h"

typedef struct {
    BundleFile file;
    bool is_added;
    GBytes *text;
    GArray *parts;   /* of SourcePart */
    GArray *modules; /* of uint32_t, one for each part */
    GArray *users;   /* of MacroUser */
    size_t weight;   /* the size of its functions' mappings */
    GMutex lock;     /* for the parts' macros, in the first pass */
} Source;

/* A function that has regions in other files than its own. */
typedef struct {
    MappingRecord record;
    guint part;
} MacroUser;

typedef struct {
    CoverageMapping *mapping;
    GHashTable *sources; /* the mapping's path -> Source, or NULL if it is left out */
} AddedModule;

/* One use of a record of a shared profile. */
typedef struct Claim {
    const Source *source;
    Bytes body;
    struct Claim *earlier;
} Claim;

typedef enum {
    DOUBT_MISMATCH,
    DOUBT_NAMESAKE,
    DOUBT_SHARED_RECORD,
    DOUBT_REPEAT,
    DOUBTS,
} DoubtKind;

typedef struct {
    guint functions;
    const char *path; /* of the first */
} Doubt;

struct BundleBuilder {
    BundleSettings settings;
    Bundle *bundle;
    GArray *modules;    /* of AddedModule */
    GTree *sources;     /* by mapped path */
    GHashTable *claims; /* the address of a record's counters -> its latest Claim */
    GPtrArray *names;   /* of GStringChunk */
    Doubt doubts[DOUBTS];
};

static void source_free(void *data) {
    Source *source = data;
    g_bytes_unref(source->text);
    g_array_unref(source->parts);
    g_array_unref(source->modules);
    g_clear_pointer(&source->users, g_array_unref);
    g_mutex_clear(&source->lock);
    g_free(source);
}

static void module_clear(void *module) {
    coverage_mapping_free(((AddedModule *)module)->mapping);
    g_hash_table_unref(((AddedModule *)module)->sources);
}

static void claims_free(void *latest) {
    for (Claim *claim = latest, *earlier; claim; claim = earlier) {
        earlier = claim->earlier;
        g_free(claim);
    }
}

BundleBuilder *bundle_builder_new(const BundleSettings *settings) {
    BundleBuilder *builder = g_new(BundleBuilder, 1);
    *builder = (BundleBuilder){
        .settings = *settings,
        .bundle = bundle_new(settings->name),
        .modules = g_array_new(FALSE, FALSE, sizeof(AddedModule)),
        .sources = g_tree_new_full(compare_string_keys, NULL, NULL, source_free),
        .claims = g_hash_table_new_full(NULL, NULL, NULL, claims_free),
        .names = g_ptr_array_new_with_free_func((GDestroyNotify)g_string_chunk_free),
    };
    g_array_set_clear_func(builder->modules, module_clear);
    return builder;
}

void bundle_builder_free(BundleBuilder *builder) {
    if (!builder)
        return;
    g_tree_unref(builder->sources);
    g_array_unref(builder->modules);
    g_hash_table_unref(builder->claims);
    g_ptr_array_unref(builder->names);
    bundle_free(builder->bundle);
    g_free(builder);
}

static bool keeps_blocks(const BundleBuilder *builder) {
    return builder->settings.purpose != BUNDLE_TOTALS_ONLY;
}

static char *keep(BundleBuilder *builder, const char *text) {
    return g_string_chunk_insert(builder->bundle->strings, text);
}

/* ---- Modules ---- */

static Source *source_named(BundleBuilder *builder, const char *path) {
    Source *source = g_tree_lookup(builder->sources, path);
    if (source)
        return source;
    source = g_new(Source, 1);
    *source = (Source){.file.path = keep(builder, path),
                       .parts = g_array_new(FALSE, FALSE, sizeof(SourcePart)),
                       .modules = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                       .users = g_array_new(FALSE, FALSE, sizeof(MacroUser))};
    g_array_set_clear_func(source->parts, source_part_clear);
    g_mutex_init(&source->lock);
    g_tree_insert(builder->sources, (char *)source->file.path, source);
    return source;
}

static AddedModule *latest_module(const BundleBuilder *builder) {
    return &g_array_index(builder->modules, AddedModule, builder->modules->len - 1);
}

/* The source of one of the latest module's paths, whose last part is then that module's. */
static Source *source_of(BundleBuilder *builder, const char *recorded) {
    uint32_t module = builder->modules->len - 1;
    GHashTable *known = latest_module(builder)->sources;
    void *found;
    if (g_hash_table_lookup_extended(known, recorded, NULL, &found))
        return found;
    const BundleSettings *settings = &builder->settings;
    g_autofree char *path =
        settings->map ? settings->map(recorded, settings->map_context) : g_strdup(recorded);
    Source *source = path ? source_named(builder, path) : NULL;
    g_hash_table_insert(known, (char *)recorded, source);
    if (source && (source->modules->len == 0 ||
                   g_array_index(source->modules, uint32_t, source->modules->len - 1) != module)) {
        SourcePart part = source_part_new();
        g_array_append_val(source->parts, part);
        g_array_append_val(source->modules, module);
    }
    return source;
}

static void doubt(BundleBuilder *builder, DoubtKind kind, const char *path) {
    if (builder->doubts[kind].functions++ == 0)
        builder->doubts[kind].path = path;
}

/* A profile's record is the sum over all modules, so it counts only for the first that has the
 * function in this source. */
static void claim_counts(BundleBuilder *builder, const Source *source, CountedFunction *function) {
    void *record = (void *)function->counts.counters.data;
    Claim *latest = g_hash_table_lookup(builder->claims, record);
    for (const Claim *claim = latest; claim; claim = claim->earlier) {
        if (claim->source == source && bytes_equal(claim->body, function->body)) {
            function->counts = (FunctionCounts){0};
            function->is_repeat = false;
            return;
        }
        function->is_repeat |= claim->source == source;
    }
    if (latest)
        doubt(builder, function->is_repeat ? DOUBT_REPEAT : DOUBT_SHARED_RECORD, source->file.path);
    g_hash_table_steal(builder->claims, record);
    g_hash_table_insert(builder->claims, record,
                        g_memdup2(&(Claim){source, function->body, latest}, sizeof(Claim)));
}

static const char *name_of(BundleBuilder *builder, const ModuleFunctions *functions, guint number) {
    if (!functions->names || functions->names[number])
        return functions->names ? functions->names[number] : NULL;
    g_autofree char *hash =
        g_strdup_printf("0x%016" G_GINT64_MODIFIER "x",
                        g_array_index(functions->records, MappingRecord, number).name_hash);
    return keep(builder, hash);
}

/* A function without branches has the hash of a stand-in, so the profile's record of it fits. If
 * another program ran it, llvm-cov leaves out a stand-in of one region, and does not show it as 0.
 */
static bool ran_elsewhere(const MappingRecord *stand_in, FunctionCounts counts) {
    Reader counters = reader_of(counts.counters);
    if (reader_u64(&counters) == 0)
        return false;
    g_auto(MappedFunction) function = mapped_function_new();
    return mapping_record_decode(stand_in, &function) && function.regions->len == 1;
}

/* `scratch` has the function's files. */
static void add_function(BundleBuilder *builder, const ModuleInput *module,
                         const ModuleFunctions *functions, guint number,
                         const MappedFunction *scratch) {
    const MappingRecord *record = &g_array_index(functions->records, MappingRecord, number);
    const FunctionTraits *function = &functions->traits[number];
    const char *path = scratch->files->pdata[0];
    CountTable *table = module->counts;
    bool is_own = count_table_is_of_one_module(table);
    bool has_namesake = coverage_mapping_has_namesake_unit(latest_module(builder)->mapping, path) &&
                        (function->has_namesake ||
                         (is_own && count_table_has_namesakes(table, record->name_hash)) ||
                         (module->namesakes &&
                          g_hash_table_contains(module->namesakes, hash_key(record->name_hash))));
    FunctionCounts counts;
    bool fits = count_table_find(table, record->name_hash, record->function_hash,
                                 is_own && has_namesake, &counts);
    if (function->is_stand_in && (!fits || ran_elsewhere(record, counts)))
        return;
    Source *source = source_of(builder, path);
    if (source && !fits)
        doubt(builder, DOUBT_MISMATCH, source->file.path);
    if (!source || !fits)
        return;
    if (has_namesake)
        doubt(builder, DOUBT_NAMESAKE, source->file.path);

    for (guint i = 1; i < scratch->files->len; i++)
        source_of(builder, scratch->files->pdata[i]);
    CountedFunction counted = {.name = name_of(builder, functions, number),
                               .name_hash = record->name_hash,
                               .function_hash = record->function_hash,
                               .body = scratch->body,
                               .counts = counts,
                               .file_count = scratch->files->len,
                               .is_stand_in = function->is_stand_in,
                               .has_old_bitmap = count_table_has_old_bitmaps(table)};
    if (!is_own && counts.counters.size > 0)
        claim_counts(builder, source, &counted);
    guint part = source->parts->len - 1;
    if (counted.file_count > 1 && keeps_blocks(builder))
        g_array_append_vals(source->users, &(MacroUser){*record, part}, 1);
    g_array_append_val(g_array_index(source->parts, SourcePart, part).functions, counted);
    source->weight += counted.body.size;
}

static bool add_functions(BundleBuilder *builder, const ModuleInput *module,
                          ModuleFunctions *functions, GError **error) {
    if (keeps_blocks(builder) &&
        !module_functions_name(functions, module->named_by, module->names,
                               G_N_ELEMENTS(module->names), builder->names, error))
        return false;
    g_auto(MappedFunction) scratch = mapped_function_new();
    for (guint i = 0; i < functions->records->len; i++) {
        const MappingRecord *record = &g_array_index(functions->records, MappingRecord, i);
        if (i + PREFETCH_DISTANCE < functions->records->len) {
            __builtin_prefetch(record[PREFETCH_DISTANCE].encoded.data);
            count_table_prefetch(module->counts, record[PREFETCH_DISTANCE].name_hash,
                                 record[PREFETCH_DISTANCE / 2].name_hash);
        }
        if (!mapping_record_read_files(record, &scratch))
            return profile_fail(error, PROFILE_INCONSISTENT,
                                "its coverage mapping is damaged (in the files of a function)");
        if (scratch.files->len > 0)
            add_function(builder, module, functions, i, &scratch);
    }
    return true;
}

bool bundle_builder_add_module(BundleBuilder *builder, const ModuleInput *module, GError **error) {
    g_autoptr(ModuleFunctions) functions =
        module->read ? module->read
                     : module_functions_new(module->file_lists, module->functions, error);
    CoverageMapping *mapping = functions ? g_steal_pointer(&functions->mapping) : NULL;
    g_array_append_vals(builder->modules, &(AddedModule){mapping, g_hash_table_new(NULL, NULL)}, 1);
    BundleModule named = {keep(builder, module->path), keep(builder, module->build)};
    g_array_append_val(builder->bundle->modules, named);
    if (mapping && add_functions(builder, module, functions, error))
        return true;
    g_prefix_error(error, "%s: ", module->path);
    return false;
}

/* ---- Sources ---- */

GPtrArray *bundle_builder_missing_sources(const BundleBuilder *builder) {
    GPtrArray *paths = g_ptr_array_new();
    for (GTreeNode *node = g_tree_node_first(builder->sources); node; node = g_tree_node_next(node))
        if (!((const Source *)g_tree_node_value(node))->is_added)
            g_ptr_array_add(paths, g_tree_node_key(node));
    return paths;
}

void bundle_builder_add_source(BundleBuilder *builder, const char *path, GBytes *text,
                               bool is_newer) {
    Source *source = g_tree_lookup(builder->sources, path);
    if (!source || source->is_added)
        return;
    source->is_added = true;
    source->text = text ? g_bytes_ref(text) : NULL;
    source->file.is_newer = is_newer;
}

void bundle_builder_add_source_hash(BundleBuilder *builder, const char *path,
                                    const ContentHash *text, bool is_newer) {
    Source *source = g_tree_lookup(builder->sources, path);
    if (source && !source->is_added)
        source->file.text = *text;
    bundle_builder_add_source(builder, path, NULL, is_newer);
}

void bundle_builder_add_source_block(BundleBuilder *builder, const char *path, const Block *text,
                                     bool is_newer) {
    if (text->size == g_bytes_get_size(text->packed)) {
        bundle_builder_add_source(builder, path, text->packed, is_newer);
        return;
    }
    block_set_add_packed(builder->bundle->blocks, text);
    bundle_builder_add_source_hash(builder, path, &text->hash, is_newer);
}

void bundle_builder_warn(BundleBuilder *builder, const char *warning) {
    g_ptr_array_add(builder->bundle->warnings, keep(builder, warning));
}

/* ---- Finishing ---- */

typedef struct {
    BundleBuilder *builder;
    GPtrArray *sources; /* the largest first, so that no CPU is left alone with one at the end */
    GError **errors;
} Finishing;

/* `outgoing` maps each Source to the stretches for its part of this module. */
static void deliver_macros(GHashTable *outgoing, uint32_t module) {
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, outgoing);
    for (void *key, *value; g_hash_table_iter_next(&iterator, &key, &value);) {
        Source *target = key;
        GArray *stretches = value;
        stretches_tidy(stretches);
        guint part = 0;
        while (g_array_index(target->modules, uint32_t, part) != module)
            part++;
        g_mutex_lock(&target->lock);
        g_array_append_vals(g_array_index(target->parts, SourcePart, part).macros, stretches->data,
                            stretches->len);
        g_mutex_unlock(&target->lock);
    }
    g_hash_table_remove_all(outgoing);
}

static void gather_macros(const Evaluation *evaluation, bool is_repeat, const GPtrArray *paths,
                          GHashTable *sources, GHashTable *outgoing) {
    const GArray *regions = evaluation->mapped.regions;
    GArray *stretches = NULL;
    uint32_t file = 0;
    for (guint i = 0; i < regions->len; i++) {
        const Region *region = &g_array_index(regions, Region, i);
        if (region->file == 0 || region->kind > REGION_GAP)
            continue;
        if (region->file != file) {
            file = region->file;
            Source *target = g_hash_table_lookup(sources, paths->pdata[file]);
            stretches = g_hash_table_lookup(outgoing, target);
            if (target && !stretches) {
                stretches = g_array_new(FALSE, FALSE, sizeof(Stretch));
                g_hash_table_insert(outgoing, target, stretches);
            }
        }
        Stretch stretch = evaluation_stretch(evaluation, i, is_repeat);
        if (stretches)
            g_array_append_val(stretches, stretch);
    }
}

typedef struct {
    const BundleBuilder *builder;
    const Source *source;
    guint next_user;
    MappedFunction mapped;
    GHashTable *outgoing;
} HandingOut;

static void hand_out_macros(const CountedFunction *function, const Evaluation *evaluation,
                            void *context) {
    HandingOut *handing = context;
    const Source *source = handing->source;
    const MacroUser *user = &g_array_index(source->users, MacroUser, handing->next_user++);
    uint32_t module = g_array_index(source->modules, uint32_t, user->part);
    if (evaluation->stretches->len > 0 &&
        mapping_record_read_files(&user->record, &handing->mapped))
        gather_macros(evaluation, function->is_repeat, handing->mapped.files,
                      g_array_index(handing->builder->modules, AddedModule, module).sources,
                      handing->outgoing);
    if (handing->next_user == source->users->len || user[1].part != user->part)
        deliver_macros(handing->outgoing, module);
}

static void count_source(size_t number, void *context) {
    const Finishing *finishing = context;
    Source *source = finishing->sources->pdata[number];
    g_autoptr(GHashTable) outgoing =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    HandingOut handing = {finishing->builder, source, 0, mapped_function_new(), outgoing};
    g_autoptr(SourceCoverage) coverage =
        source_coverage_visit(source->parts, SOURCE_ONLY_TOTALS,
                              source->users->len > 0 ? hand_out_macros : NULL, &handing);
    mapped_function_clear(&handing.mapped);
    if (!coverage) {
        profile_fail(&finishing->errors[number], PROFILE_INCONSISTENT,
                     "a coverage mapping is damaged (in a function of %s)", source->file.path);
        return;
    }
    source->file.totals = coverage->totals;
    g_clear_pointer(&source->users, g_array_unref);
}

static ContentHash add_block(const BundleBuilder *builder, Bytes content) {
    bool keeps = builder->settings.purpose == BUNDLE_TO_KEEP;
    return block_set_add(builder->bundle->blocks, content, keeps ? PACKING_ZLIB : PACKING_NONE);
}

static int compare_names(const void *first, const void *second) {
    return strcmp(((const CountedFunction *)first)->name, ((const CountedFunction *)second)->name);
}

/* In the order of their names, the functions pack better and do not depend on the linker. */
static void pack_source(size_t number, void *context) {
    const BundleBuilder *builder = ((const Finishing *)context)->builder;
    Source *source = ((const Finishing *)context)->sources->pdata[number];
    for (guint i = 0; i < source->parts->len; i++) {
        SourcePart *part = &g_array_index(source->parts, SourcePart, i);
        if (builder->settings.purpose == BUNDLE_TO_KEEP)
            g_array_sort(part->functions, compare_names);
        stretches_tidy(part->macros);
        g_autoptr(GString) mapping = part_encode_mapping(part);
        g_autoptr(GString) counts = part_encode_counts(part);
        g_autoptr(GString) macros = part_encode_macros(part);
        g_array_index(builder->bundle->parts, BundlePart, source->file.first_part + i) =
            (BundlePart){g_array_index(source->modules, uint32_t, i),
                         add_block(builder, bytes_written(mapping)),
                         add_block(builder, bytes_written(counts)),
                         add_block(builder, bytes_written(macros))};
    }
    if (source->text)
        source->file.text = add_block(builder, bytes_of(source->text));
    g_clear_pointer(&source->text, g_bytes_unref);
    g_array_set_size(source->parts, 0); /* which makes room for the next blocks */
}

static int compare_weights(const void *first, const void *second) {
    return ORDER((*(Source *const *)second)->weight, (*(Source *const *)first)->weight);
}

static bool finish_files(BundleBuilder *builder, GError **error) {
    Bundle *bundle = builder->bundle;
    g_autoptr(GPtrArray) by_path = g_ptr_array_new();
    for (GTreeNode *node = g_tree_node_first(builder->sources); node;
         node = g_tree_node_next(node)) {
        Source *source = g_tree_node_value(node);
        g_ptr_array_add(by_path, source);
        source->file.first_part = bundle->parts->len;
        source->file.part_count = keeps_blocks(builder) ? source->parts->len : 0;
        g_array_set_size(bundle->parts, bundle->parts->len + source->file.part_count);
    }
    g_autoptr(GPtrArray) by_weight = g_ptr_array_copy(by_path, NULL, NULL);
    g_ptr_array_sort(by_weight, compare_weights);
    g_autofree GError **errors = g_new0(GError *, by_weight->len);
    Finishing finishing = {builder, by_weight, errors};
    parallel_for(by_weight->len, count_source, &finishing);
    if (!propagate_first_error(errors, by_weight->len, error))
        return false;
    if (keeps_blocks(builder))
        parallel_for(by_weight->len, pack_source, &finishing);
    for (guint i = 0; i < by_path->len; i++)
        g_array_append_val(bundle->files, ((Source *)by_path->pdata[i])->file);
    return true;
}

static void word_doubts(BundleBuilder *builder) {
    static const char *const texts[DOUBTS] = {
        [DOUBT_MISMATCH] = "functions are left out, since the profile has them from another build",
        [DOUBT_NAMESAKE] = "static functions have a namesake in another source of the same name. "
                           "The linker dropped the namesake's mapping, so it is missing, and a "
                           "profile may add its counts to theirs; rename one of the two",
        [DOUBT_SHARED_RECORD] = "functions of different sources have one name and shape, and the "
                                "profile adds up their counts, so these may be too high",
        [DOUBT_REPEAT] = "functions were built in several ways that the profile cannot tell apart, "
                         "so a line that only one build has may count too high",
    };
    for (DoubtKind kind = 0; kind < DOUBTS; kind++) {
        Doubt found = builder->doubts[kind];
        if (found.functions == 0)
            continue;
        g_autofree char *warning = g_strdup_printf("%s (%u in all, the first in %s)", texts[kind],
                                                   found.functions, found.path);
        bundle_builder_warn(builder, warning);
    }
}

Bundle *bundle_builder_finish(BundleBuilder *builder, const JobInput *input, GError **error) {
    Bundle *bundle = builder->bundle;
    if (!finish_files(builder, error))
        return NULL;
    word_doubts(builder);
    BundleJob job = {0};
    g_autofree char *summary =
        input->summary ? json_dumps(input->summary, JSON_COMPACT | JSON_SORT_KEYS) : NULL;
    if (summary)
        job.summary = add_block(builder, bytes_of_text(summary));
    if (input->test_count > 0)
        job.tests = bundle_add_tests(bundle, input->tests, input->test_count);
    if (input->index.size > 0)
        job.index = block_set_add(bundle->blocks, input->index, PACKING_NONE);
    g_array_append_val(bundle->jobs, job);
    g_autoptr(GString) everything = root_encode(bundle);
    g_array_index(bundle->jobs, BundleJob, 0).id = content_hash(bytes_written(everything));
    return g_steal_pointer(&builder->bundle);
}
