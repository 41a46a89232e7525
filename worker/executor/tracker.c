#include "worker/executor/tracker.h"

#include "coverage/index/prober.h"
#include "shared/job/problem.h"
#include "worker/capture/builds_run.h"
#include "worker/capture/module_files.h"

typedef struct {
    Prober *prober;
    ContentHash probe_map;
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

static bool store_probe_map(const Tracker *tracker, const ProbeMap *probe_map, ContentHash *id,
                            GError **error) {
    g_autoptr(GBytes) encoding = probe_map_encode(probe_map);
    Bytes bytes = bytes_of(encoding);
    *id = content_hash(bytes);
    return module_files_put(tracker->scratch, id, bytes, error);
}

static Probed *probe_module(const Tracker *tracker, const ContentHash *id,
                            const Collected *collected, const ModuleUse *use, GError **error) {
    g_autoptr(GBytes) encoding = module_files_map(tracker->scratch, id, error);
    g_autoptr(Module) module = encoding ? module_decode(encoding, error) : NULL;
    if (!module)
        return NULL;
    g_autoptr(Probed) probed = g_new0(Probed, 1);
    g_autoptr(ProbeMap) probe_map = NULL;
    g_autoptr(GError) cause = NULL;
    g_autoptr(Binary) binary = builds_open_module(collected, use, &cause);
    g_autoptr(CoverageMapping) mapping = binary ? coverage_mapping_of(binary, &cause) : NULL;
    probed->prober = mapping ? prober_new(module, mapping, &probe_map, &cause) : NULL;
    if (!probed->prober) {
        probed->why_no_lines = g_strdup(cause->message);
        probed->prober = prober_new(module, NULL, &probe_map, error);
    }
    return probed->prober && store_probe_map(tracker, probe_map, &probed->probe_map, error)
               ? g_steal_pointer(&probed)
               : NULL;
}

static const Probed *find_probed(Tracker *tracker, const ContentHash *id,
                                 const Collected *collected, const ModuleUse *use, GError **error) {
    g_autofree char *key = g_strconcat(content_hash_text(id).text, " ", use->path, NULL);
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&tracker->lock);
    Probed *probed = g_hash_table_lookup(tracker->by_use, key);
    if (!probed && (probed = probe_module(tracker, id, collected, use, error)))
        g_hash_table_insert(tracker->by_use, g_steal_pointer(&key), probed);
    return probed;
}

bool tracker_add_hit_sets(Tracker *tracker, Collected *collected, GError **error) {
    for (size_t i = 0; i < collected->n_modules; i++) {
        const ModuleUse *use = collected->modules[i];
        ContentHash id;
        if (!content_hash_from_bytes(BYTES_OF_FIELD(use->id), &id))
            continue;
        const Probed *probed = find_probed(tracker, &id, collected, use, error);
        if (!probed)
            return false;
        HitSet *hit_set = MESSAGE_NEW(hit_set);
        hit_set->probe_map = message_bytes(&probed->probe_map, sizeof probed->probe_map);
        hit_set->probes.data = g_bytes_unref_to_data(
            prober_hit_set(probed->prober, BYTES_OF_FIELD(use->counts)), &hit_set->probes.len);
        MESSAGE_APPEND(collected, hit_sets, hit_set);
        if (probed->why_no_lines)
            MESSAGE_APPEND(
                collected, problems,
                problem_new(PROBLEM_NO_LINES,
                            "--per-test knows the functions of %s, but not its lines: %s",
                            *use->path ? use->path : "a program that cannot be found",
                            probed->why_no_lines));
    }
    return true;
}
