#include "worker/executor/tracker.h"

#include "coverage/index/prober.h"
#include "shared/job/problem.h"
#include "worker/capture/module_files.h"

typedef struct {
    Prober *prober;
    ContentHash atlas;
    char *why_no_lines; /* NULL if it has them */
} Probed;

struct Tracker {
    char *scratch;
    GMutex lock;
    GHashTable *by_use; /* "<module id> <path>" to Probed: one module may have several mappings */
};

static void probed_free(Probed *probed) {
    prober_free(probed->prober);
    g_free(probed->why_no_lines);
    g_free(probed);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Probed, probed_free)

Tracker *tracker_new(const char *scratch) {
    Tracker *tracker = g_new(Tracker, 1);
    tracker->scratch = g_strdup(scratch);
    g_mutex_init(&tracker->lock);
    tracker->by_use =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)probed_free);
    return tracker;
}

void tracker_free(Tracker *tracker) {
    if (!tracker)
        return;
    g_hash_table_unref(tracker->by_use);
    g_mutex_clear(&tracker->lock);
    g_free(tracker->scratch);
    g_free(tracker);
}

static bool store_atlas(const Tracker *tracker, const Atlas *atlas, ContentHash *id,
                        GError **error) {
    g_autoptr(GBytes) encoding = atlas_encode(atlas);
    Bytes bytes = bytes_of(encoding);
    *id = content_hash(bytes);
    return shelf_put(tracker->scratch, id, bytes, error);
}

static Probed *probe_module(const Tracker *tracker, const ContentHash *id, const char *path,
                            GError **error) {
    g_autoptr(GBytes) encoding = shelf_map(tracker->scratch, id, error);
    g_autoptr(Module) module = encoding ? module_decode(encoding, error) : NULL;
    if (!module)
        return NULL;
    g_autoptr(Probed) probed = g_new0(Probed, 1);
    g_autoptr(Atlas) atlas = NULL;
    g_autoptr(GError) cause = NULL;
    g_autoptr(Binary) binary = binary_open(path, &cause);
    g_autoptr(CoverageMapping) mapping = binary ? coverage_mapping_of(binary, &cause) : NULL;
    probed->prober = mapping ? prober_new(module, mapping, &atlas, &cause) : NULL;
    if (!probed->prober) {
        probed->why_no_lines = g_strdup(cause->message);
        probed->prober = prober_new(module, NULL, &atlas, error);
    }
    return probed->prober && store_atlas(tracker, atlas, &probed->atlas, error)
               ? g_steal_pointer(&probed)
               : NULL;
}

static const Probed *find_probed(Tracker *tracker, const ContentHash *id, const char *path,
                                 GError **error) {
    g_autofree char *key = g_strconcat(content_hash_text(id).text, " ", path, NULL);
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&tracker->lock);
    Probed *probed = g_hash_table_lookup(tracker->by_use, key);
    if (!probed && (probed = probe_module(tracker, id, path, error)))
        g_hash_table_insert(tracker->by_use, g_steal_pointer(&key), probed);
    return probed;
}

bool tracker_add_footprints(Tracker *tracker, Harvest *harvest, GError **error) {
    for (size_t i = 0; i < harvest->n_modules; i++) {
        const ModuleUse *use = harvest->modules[i];
        ContentHash id;
        if (!content_hash_from_bytes(BYTES_OF_FIELD(use->id), &id))
            continue;
        const Probed *probed = find_probed(tracker, &id, use->path, error);
        if (!probed)
            return false;
        Footprint *footprint = MESSAGE_NEW(footprint);
        footprint->atlas = message_bytes(&probed->atlas, sizeof probed->atlas);
        footprint->probes.data = g_bytes_unref_to_data(
            prober_footprint(probed->prober, BYTES_OF_FIELD(use->counts)), &footprint->probes.len);
        MESSAGE_APPEND(harvest, footprints, footprint);
        if (probed->why_no_lines)
            MESSAGE_APPEND(
                harvest, problems,
                problem_new(SEVERITY__NOTE, "no-lines",
                            "--per-test knows the functions of %s, but not its lines: %s",
                            *use->path ? use->path : "a program that cannot be found",
                            probed->why_no_lines));
    }
    return true;
}
