#include "coverage/report/profile_bundle.h"

#include "coverage/engine/parallel.h"
#include "shared/base/order.h"
#include "shared/job/summary_keys.h"
#include "shared/os/cpus.h"
#include "shared/os/files.h"

#include <sys/stat.h>

enum {
    SMALLEST_RECORD = 40 /* bytes, in a binary */
};

typedef struct {
    const Scope *scope;
    Scope counted;
} Placing;

/* The profile has no counts for what --only-source left out, so that must not look unreached. */
static GStrv counted_folders(const Subject *subject, const Scope *scope) {
    const json_t *folders = json_object_get(subject->summary, SUMMARY_ONLY_SOURCES);
    if (!json_is_string(json_array_get(folders, 0)))
        return NULL;
    GStrv local = g_new0(char *, json_array_size(folders) + 1);
    for (size_t i = 0; json_is_string(json_array_get(folders, i)); i++)
        local[i] = scope_local_path(scope, json_string_value(json_array_get(folders, i)));
    return local;
}

static char *place_source(const char *recorded, const void *context) {
    const Placing *placing = context;
    g_autofree char *local = scope_local_path(placing->scope, recorded);
    return scope_covers(&placing->counted, local) ? g_steal_pointer(&local) : NULL;
}

/* In nanoseconds; 0 unless it is a regular file. */
static int64_t change_time(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return 0;
    return (status.st_mtim.tv_sec * INT64_C(1000000000)) + status.st_mtim.tv_nsec;
}

static int compare_ages(const void *first, const void *second) {
    int64_t a = change_time(binary_facts(*(Binary *const *)first)->path);
    int64_t b = change_time(binary_facts(*(Binary *const *)second)->path);
    return ORDER(a, b);
}

static void add_sources(BundleBuilder *builder, int64_t built, bool with_texts) {
    g_autoptr(GPtrArray) paths = bundle_builder_missing_sources(builder);
    for (guint i = 0; i < paths->len; i++) {
        int64_t changed = change_time(paths->pdata[i]);
        g_autoptr(GBytes) text = changed && with_texts ? map_file(paths->pdata[i], NULL) : NULL;
        bundle_builder_add_source(builder, paths->pdata[i], text, changed > built);
    }
}

/* The profile has added up such records, so only the binary tells that there are several. */
static GHashTable *namesakes_of(Binary *binary) {
    GHashTable *namesakes = g_hash_table_new(NULL, NULL);
    Reader reader = reader_of(binary_section(binary, "__llvm_prf_data").bytes);
    unsigned version = binary_raw_version(binary, NULL);
    g_autofree uint64_t *names = g_new(uint64_t, (reader_left(&reader) / SMALLEST_RECORD) + 1);
    size_t count = 0;
    while (reader_left(&reader) > 0)
        names[count++] =
            raw_record_read(&reader, version, binary_facts(binary)->pointer_size).record.name_hash;
    g_auto(NameTable) seen = name_table_new(count);
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count)
            name_table_prefetch(&seen, names[i + PREFETCH_DISTANCE]);
        NameSlot *slot = name_table_slot(&seen, names[i]);
        if (slot->number > 0)
            g_hash_table_add(namesakes, hash_key(names[i]));
        *slot = (NameSlot){names[i], 1};
    }
    return namesakes;
}

/* What is read of a binary before it is added. */
typedef struct {
    Binary *binary;
    ModuleFunctions *functions;
    GHashTable *namesakes;
} ReadBinary;

static void read_binary_clear(void *read) {
    module_functions_free(((ReadBinary *)read)->functions);
    g_clear_pointer(&((ReadBinary *)read)->namesakes, g_hash_table_unref);
}

/* Some binaries are read at once, and beside the first of them the profile is. */
typedef struct {
    const Subject *subject;
    CountTable *counts;
    GArray *binaries; /* of ReadBinary */
    GError **errors;  /* one for each task */
} Reading;

enum {
    PROFILE_TASKS = 2
};

static void read_binary(ReadBinary *read, GError **error) {
    read->functions =
        module_functions_new(binary_section(read->binary, "__llvm_covmap").bytes,
                             binary_section(read->binary, "__llvm_covfun").bytes, error);
    if (!read->functions)
        g_prefix_error(error, "%s: ", binary_facts(read->binary)->path);
    else if (coverage_mapping_has_namesake_units(read->functions->mapping))
        read->namesakes = namesakes_of(read->binary);
    binary_release_pages(read->binary);
}

/* The profile's names are not used, so only the counts that a damaged one would lose matter. */
static void read_part(size_t number, void *context) {
    Reading *reading = context;
    const Subject *subject = reading->subject;
    if (number < reading->binaries->len)
        read_binary(&g_array_index(reading->binaries, ReadBinary, number),
                    &reading->errors[number]);
    else if (number == reading->binaries->len)
        reading->counts = count_table_of_profile(&subject->profile);
    else if (!indexed_check_names(&subject->profile, true, &reading->errors[number]))
        g_prefix_error(&reading->errors[number], "%s: ", subject->path);
}

static bool add_binary(BundleBuilder *builder, ReadBinary *read, CountTable *counts,
                       BundlePurpose purpose, GError **error) {
    Binary *binary = read->binary;
    g_autofree char *build = purpose == BUNDLE_TO_KEEP ? binary_build(binary) : NULL;
    ModuleInput module = {.path = binary_facts(binary)->path,
                          .build = build ? build : "",
                          .read = g_steal_pointer(&read->functions),
                          .names = {binary_section(binary, "__llvm_prf_names").bytes,
                                    binary_section(binary, "__llvm_covnames").bytes},
                          .counts = counts,
                          .namesakes = read->namesakes};
    if (!bundle_builder_add_module(builder, &module, error))
        return false;
    if (purpose != BUNDLE_TOTALS_ONLY) /* its names are most of it */
        binary_release_pages(binary);
    add_sources(builder, change_time(module.path), purpose == BUNDLE_TO_KEEP);
    return true;
}

/* Sets `counts` if it is NULL. */
static bool add_binaries(BundleBuilder *builder, const Subject *subject, GArray *binaries,
                         CountTable **counts, BundlePurpose purpose, GError **error) {
    size_t tasks = binaries->len + (*counts ? 0 : PROFILE_TASKS);
    g_autofree GError **errors = g_new0(GError *, tasks);
    Reading reading = {subject, *counts, binaries, errors};
    parallel_for(tasks, read_part, &reading);
    *counts = reading.counts;
    bool sound = propagate_first_error(errors, tasks, error);
    for (guint i = 0; sound && i < binaries->len; i++)
        sound =
            add_binary(builder, &g_array_index(binaries, ReadBinary, i), *counts, purpose, error);
    return sound;
}

Bundle *profile_bundle(const Subject *subject, const GPtrArray *binaries, const Scope *scope,
                       BundlePurpose purpose, Bytes index, GError **error) {
    g_auto(GStrv) folders = counted_folders(subject, scope);
    Placing placing = {scope, {.only = folders}};
    g_autoptr(CountTable) counts = NULL;
    g_autoptr(BundleBuilder) builder = bundle_builder_new(&(BundleSettings){
        .name = subject->name, .purpose = purpose, .map = place_source, .map_context = &placing});
    /* A source is then compared with the oldest binary that has code from it. */
    g_autoptr(GPtrArray) oldest_first = g_ptr_array_new();
    g_ptr_array_extend(oldest_first, (GPtrArray *)binaries, NULL, NULL);
    g_ptr_array_sort(oldest_first, compare_ages);
    g_autoptr(GArray) batch = g_array_new(FALSE, FALSE, sizeof(ReadBinary));
    g_array_set_clear_func(batch, read_binary_clear);
    for (guint i = 0, most = usable_cpus(); i < oldest_first->len; i++) {
        g_array_append_vals(batch, &(ReadBinary){.binary = oldest_first->pdata[i]}, 1);
        if (batch->len < most && i + 1 < oldest_first->len)
            continue;
        if (!add_binaries(builder, subject, batch, &counts, purpose, error))
            return NULL;
        g_array_set_size(batch, 0);
    }
    return bundle_builder_finish(builder, &(JobInput){.summary = subject->summary, .index = index},
                                 error);
}
