#include "worker/capture/catalog.h"

#include "proto/message.h"
#include "shared/base/error.h"
#include "shared/binary/correlate.h"
#include "shared/binary/raw_template.h"
#include "shared/binary/sources.h"
#include "shared/os/files.h"
#include "worker/capture/module_files.h"
#include "worker/capture/owners.h"
#include "worker/capture/template.h"

#include <unistd.h>

struct Catalog {
    const OpenJob *job;
    const Settings *settings;
    SpoolRoot *root;
    GStrv only_sources; /* NULL if every function counts */

    GMutex adding; /* so that each module is read once, without holding up the known ones */
    GMutex lock;
    GPtrArray *modules;
    GHashTable *by_template;
};

static void known_free(KnownModule *known) {
    g_async_queue_unref(known->spare_sums);
    module_unref(known->whole);
    module_unref(known->counted);
    g_free(known->path);
    g_free(known->build_id);
    g_free(known->profile_name);
    g_free(known);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KnownModule, known_free)

ModuleUse *known_module_use(const KnownModule *known, uint64_t processes) {
    ModuleUse *use = MESSAGE_NEW(module_use);
    use->id = message_bytes(module_id(known->counted), sizeof(ContentHash));
    use->path = g_strdup(known->path);
    use->build_id = g_strdup(known->build_id);
    use->llvm_major = known->llvm_major;
    use->processes = processes;
    return use;
}

Catalog *catalog_new(const OpenJob *job, const Settings *settings, SpoolRoot *root) {
    Catalog *catalog = g_new0(Catalog, 1);
    catalog->job = job;
    catalog->settings = settings;
    catalog->root = root;
    const CaptureSpec *spec = job->spec->capture;
    if (spec && spec->n_only_sources > 0) {
        catalog->only_sources = g_new0(char *, spec->n_only_sources + 1);
        for (size_t i = 0; i < spec->n_only_sources; i++)
            catalog->only_sources[i] = g_strdup(spec->only_sources[i]);
    }
    g_mutex_init(&catalog->adding);
    g_mutex_init(&catalog->lock);
    catalog->modules = g_ptr_array_new_with_free_func((GDestroyNotify)known_free);
    catalog->by_template = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return catalog;
}

void catalog_free(Catalog *catalog) {
    if (!catalog)
        return;
    g_hash_table_unref(catalog->by_template);
    g_ptr_array_unref(catalog->modules);
    g_mutex_clear(&catalog->lock);
    g_mutex_clear(&catalog->adding);
    g_strfreev(catalog->only_sources);
    g_free(catalog);
}

GPtrArray *catalog_list(Catalog *catalog) {
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&catalog->lock);
    GPtrArray *list = g_ptr_array_new();
    g_ptr_array_extend(list, catalog->modules, NULL, NULL);
    return list;
}

/* Returns the module as mapped from its file. */
static Module *store(const Catalog *catalog, const Module *module, GError **error) {
    const char *scratch = catalog->job->scratch;
    if (!module_files_put(scratch, module_id(module), bytes_of(module_encoding(module)), error))
        return NULL;
    g_autoptr(GBytes) mapped = module_files_map(scratch, module_id(module), error);
    return mapped ? module_decode(mapped, error) : NULL;
}

static Module *read_whole(const RawProfile *raw, Binary *binary, GError **error) {
    return raw_profile_is_correlated(raw) && binary ? binary_correlated_module(binary, raw, error)
                                                    : module_from_raw(raw, error);
}

/* llc's 55 MB go from one file to the other, and never onto the heap. */
static Module *store_whole(const Catalog *catalog, const RawProfile *raw, Binary *binary,
                           GError **error) {
    if (!raw_profile_is_correlated(raw))
        return module_files_put_raw(catalog->job->scratch, raw, error);
    g_autoptr(Module) module = read_whole(raw, binary, error);
    return module ? store(catalog, module, error) : NULL;
}

static bool keep_sources(const Catalog *catalog, KnownModule *known, Binary *binary,
                         GError **error) {
    if (!binary)
        return profile_fail(error, PROFILE_UNRESOLVED,
                            "--only-source needs the coverage mapping of the program that wrote "
                            "it, whose file cannot be found or has been replaced");
    if (!binary_facts(binary)->has_coverage_mapping) {
        known->left_out = "it has no coverage mapping, which --only-source needs";
        return true;
    }
    g_autoptr(GError) cause = NULL;
    g_autoptr(GArray) functions =
        binary_functions_under(binary, (const char *const *)catalog->only_sources, &cause);
    if (!functions)
        return profile_fail(error, PROFILE_UNRESOLVED, "--only-source cannot be applied: %s",
                            cause->message);
    g_autoptr(Module) part = module_restrict(known->whole, functions, error);
    if (!part)
        return false;
    if (module_info(part)->shape.records == 0) {
        known->left_out = "none of its functions is under --only-source";
        return true;
    }
    known->counted = store(catalog, part, error);
    return known->counted != NULL;
}

static KnownModule *describe(const RawProfile *raw, const char *path, Binary *binary) {
    KnownModule *known = g_new0(KnownModule, 1);
    known->left_out = "";
    known->path = g_strdup(path);
    known->build_id = binary_ids_first(raw->parts.binary_ids);
    known->is_correlated = raw_profile_is_correlated(raw);
    known->spare_sums = g_async_queue_new_full((GDestroyNotify)counter_sum_free);
    if (binary) {
        known->llvm_major = binary_llvm_major(binary, raw->version);
        known->profile_name = binary_profile_name(binary);
    }
    return known;
}

/* A test may have built another program at that path since this one ran. */
static Binary *open_writer(const Catalog *catalog, const RawProfile *raw, const char *path) {
    if (*path && path_made_ns(catalog->settings, path) > catalog->settings->began_ns) {
        g_autoptr(GPtrArray) suspects = g_ptr_array_new();
        g_ptr_array_add(suspects, (char *)path);
        g_auto(GStrv) owners = owners_among(suspects, raw);
        if (!*owners)
            return NULL;
    }
    return *path ? binary_open(path, NULL) : NULL;
}

/* The caller holds `adding`. */
static KnownModule *add(Catalog *catalog, const RawProfile *raw, const char *path,
                        Eligibility eligibility, GError **error) {
    g_autoptr(Binary) binary = open_writer(catalog, raw, path);
    g_autoptr(KnownModule) known = describe(raw, path, binary);
    if (eligibility != MODULE_COUNTS) {
        known->whole = read_whole(raw, binary, NULL);
        known->left_out = eligibility_text(eligibility);
    } else if (catalog->only_sources) {
        known->whole = read_whole(raw, binary, error);
        if (!known->whole || !keep_sources(catalog, known, binary, error))
            return NULL;
    } else {
        known->whole = store_whole(catalog, raw, binary, error);
        if (!known->whole)
            return NULL;
        known->counted = module_ref(known->whole);
    }
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&catalog->lock);
    g_ptr_array_add(catalog->modules, known);
    return g_steal_pointer(&known);
}

/* One that counts is preferred: a test may have made a copy of it, which does not. */
static const KnownModule *find_match(Catalog *catalog, const RawProfile *raw) {
    g_autoptr(GPtrArray) modules = catalog_list(catalog);
    const KnownModule *match = NULL;
    for (guint i = 0; i < modules->len && !(match && match->counted); i++) {
        const KnownModule *known = modules->pdata[i];
        if (known->whole && (!match || known->counted) && module_matches(known->whole, raw))
            match = known;
    }
    return match;
}

static const char *choose_owner(const Catalog *catalog, char *const *owners,
                                Eligibility *eligibility) {
    for (char *const *owner = owners; *owner; owner++) {
        *eligibility =
            module_eligibility(catalog->settings, *owner, path_made_ns(catalog->settings, *owner));
        if (*eligibility == MODULE_COUNTS)
            return *owner;
    }
    const char *path = *owners ? *owners : "";
    *eligibility =
        module_eligibility(catalog->settings, path, path_made_ns(catalog->settings, path));
    return path;
}

/* Nothing else in a raw file would show that they are damaged. */
static bool check_names(const RawProfile *raw, GError **error) {
    if (raw_profile_is_correlated(raw))
        return true;
    g_autoptr(Module) module = module_from_raw(raw, error);
    return module && (raw->shape.records == 0 || module_names(module, error));
}

const KnownModule *catalog_of_raw(Catalog *catalog, const RawProfile *raw,
                                  const GPtrArray *suspects, GError **error) {
    const KnownModule *known = find_match(catalog, raw);
    if (known && (known->counted || suspects->len == 0))
        return known;
    g_autoptr(GMutexLocker) adding G_GNUC_UNUSED = g_mutex_locker_new(&catalog->adding);
    known = find_match(catalog, raw);
    g_auto(GStrv) owners = owners_among(suspects, raw);
    if (known && (known->counted || !*owners))
        return known;
    if (!*owners) {
        g_strfreev(owners);
        owners = owners_near_job(catalog->job, raw);
    }
    Eligibility eligibility;
    const char *path = choose_owner(catalog, owners, &eligibility);
    if (known && g_str_equal(known->path, path))
        return known;
    if (eligibility == MODULE_COUNTS && !check_names(raw, error))
        return NULL;
    return add(catalog, raw, path, eligibility, error);
}

/* A module may be met both in its file and in a template. The caller holds `adding`. */
static const KnownModule *find_or_add(Catalog *catalog, const RawProfile *raw, const char *path,
                                      GError **error) {
    g_autoptr(GPtrArray) modules = catalog_list(catalog);
    for (guint i = 0; i < modules->len; i++) {
        const KnownModule *known = modules->pdata[i];
        if (known->counted && g_str_equal(known->path, path) && module_matches(known->whole, raw))
            return known;
    }
    return add(catalog, raw, path, MODULE_COUNTS, error);
}

const KnownModule *catalog_of_file(Catalog *catalog, const char *path, uint64_t version,
                                   GError **error) {
    Eligibility eligibility = module_eligibility(catalog->settings, path, 0);
    if (eligibility != MODULE_COUNTS) {
        fail(error, ERROR_FAILED, "%s", eligibility_text(eligibility));
        return NULL;
    }
    g_autoptr(Binary) binary = binary_open(path, error);
    if (!binary)
        return NULL;
    uint64_t flags;
    unsigned own_version = binary_raw_version(binary, &flags);
    if (own_version != (uint32_t)version || flags)
        version = own_version | flags;
    g_autoptr(GString) storage = g_string_new(NULL);
    RawProfile raw;
    if (!binary_facts(binary)->is_instrumented) {
        fail(error, ERROR_FAILED, "it is not instrumented");
        return NULL;
    }
    if (!binary_raw_template(binary, version, storage, &raw, error))
        return NULL;
    g_autoptr(GMutexLocker) adding G_GNUC_UNUSED = g_mutex_locker_new(&catalog->adding);
    const KnownModule *known = find_or_add(catalog, &raw, path, error);
    if (!known)
        return NULL;
    bool is_new = path_made_ns(catalog->settings, path) > catalog->settings->began_ns;
    if (known->counted && !is_new)
        return known;
    fail(error, ERROR_FAILED, "%s", is_new ? "it was built during the job" : known->left_out);
    return NULL;
}

static const KnownModule *find_template(Catalog *catalog, const char *template_file) {
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&catalog->lock);
    return g_hash_table_lookup(catalog->by_template, template_file);
}

const KnownModule *catalog_of_template(Catalog *catalog, const char *template_file,
                                       const char *path, GError **error) {
    const KnownModule *known = find_template(catalog, template_file);
    if (known)
        return known;
    g_autoptr(GMutexLocker) adding G_GNUC_UNUSED = g_mutex_locker_new(&catalog->adding);
    known = find_template(catalog, template_file);
    if (known)
        return known;
    g_autoptr(GBytes) file = map_file(template_file, error);
    RawProfile raw;
    if (!file || !template_read(bytes_of(file), &raw, error))
        return NULL;
    spool_root_gauge(catalog->root, g_bytes_get_size(file));
    const KnownModule *added = find_or_add(catalog, &raw, path, error);
    if (!added)
        return NULL;
    if (truncate(template_file, 0) != 0) {
        fail_errno(error, "cannot empty %s", template_file);
        return NULL;
    }
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&catalog->lock);
    g_hash_table_insert(catalog->by_template, g_strdup(template_file), (void *)added);
    return added;
}
