#include "worker/capture/tally.h"

#include "shared/binary/binary.h"

enum {
    PROBLEMS_OF_A_KIND = 10
};

/* Most tests run a module once, and then its counts pass through without being added up. */
typedef struct {
    const KnownModule *known;
    uint64_t processes;
    GBytes *only_counts;
    CounterSum *sum;
} Share;

typedef struct {
    Problem *last_shown;
    unsigned count;
} Kind;

struct Tally {
    GHashTable *shares;   /* KnownModule to Share */
    GHashTable *left_out; /* path to ModuleUse */
    GHashTable *kinds;    /* a problem's kind to Kind */
    GHashTable *late;     /* of GBytes: each distinct ModuleUse of late counts, packed */
    int64_t late_awaited;
    GPtrArray *problems;
    GError *fault;
};

static void share_free(void *data) {
    Share *share = data;
    if (share->sum) {
        counter_sum_clear(share->sum);
        g_async_queue_push(share->known->spare_sums, share->sum);
    }
    g_clear_pointer(&share->only_counts, g_bytes_unref);
    g_free(share);
}

Tally *tally_new(void) {
    Tally *tally = g_new0(Tally, 1);
    tally->shares = g_hash_table_new_full(NULL, NULL, NULL, share_free);
    tally->left_out = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, message_free);
    tally->kinds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    tally->late =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    tally->problems = problem_array_new();
    return tally;
}

void tally_free(Tally *tally) {
    if (!tally)
        return;
    g_hash_table_unref(tally->shares);
    g_hash_table_unref(tally->left_out);
    g_hash_table_unref(tally->kinds);
    g_hash_table_unref(tally->late);
    g_ptr_array_unref(tally->problems);
    g_clear_error(&tally->fault);
    g_free(tally);
}

void tally_leave_out(Tally *tally, const char *path, const char *why) {
    ModuleUse *use = g_hash_table_lookup(tally->left_out, path);
    if (!use) {
        g_autoptr(Binary) binary = binary_open(path, NULL);
        use = MESSAGE_NEW(module_use);
        use->path = g_strdup(path);
        use->build_id = g_strdup(binary ? binary_facts(binary)->build_id : "");
        use->left_out = g_strdup(why);
        g_hash_table_insert(tally->left_out, use->path, use);
    }
    use->processes++;
}

static Share *share_of(Tally *tally, const KnownModule *known) {
    Share *share = g_hash_table_lookup(tally->shares, known);
    if (!share) {
        share = g_new0(Share, 1);
        share->known = known;
        g_hash_table_insert(tally->shares, (void *)known, share);
    }
    return share;
}

/* Of the whole module, since reuse must also know what ran outside --only-source. */
static CounterSum *sum_of(Share *share) {
    if (!share->sum)
        share->sum = g_async_queue_try_pop(share->known->spare_sums);
    if (!share->sum)
        share->sum = counter_sum_new(share->known->whole);
    g_autoptr(GBytes) earlier = g_steal_pointer(&share->only_counts);
    if (earlier)
        counter_sum_add_checked(share->sum, bytes_of(earlier));
    return share->sum;
}

bool tally_add_counts(Tally *tally, const KnownModule *known, Bytes counts, unsigned processes,
                      GError **error) {
    if (!known->counted) {
        if (processes)
            tally_leave_out(tally, known->path, known->left_out);
        return true;
    }
    if (!counts_check(known->counted, counts, error))
        return false;
    Share *share = share_of(tally, known);
    if (share->sum || share->only_counts)
        counter_sum_add_checked(sum_of(share), counts);
    else
        share->only_counts = g_bytes_new(counts.data, counts.size);
    share->processes += processes;
    return true;
}

bool tally_add_raw(Tally *tally, const KnownModule *known, const RawProfile *raw, GError **error) {
    if (!known->counted) {
        tally_leave_out(tally, known->path, known->left_out);
        return true;
    }
    Share *share = share_of(tally, known);
    if (!counter_sum_add_raw(sum_of(share), raw, error))
        return false;
    share->processes++;
    return true;
}

void tally_await_late_counts(Tally *tally) {
    tally->late_awaited++;
}

void tally_add_late_counts(Tally *tally, const KnownModule *known, Bytes counts) {
    tally->late_awaited--;
    ModuleUse use = MODULE_USE__INIT;
    use.path = known->path;
    use.counts = (ProtobufCBinaryData){counts.size, (uint8_t *)counts.data};
    g_hash_table_add(tally->late, message_pack(&use));
}

void tally_report(Tally *tally, Problem *problem) {
    Kind *kind = g_hash_table_lookup(tally->kinds, problem->kind);
    if (!kind) {
        kind = g_new0(Kind, 1);
        g_hash_table_insert(tally->kinds, g_strdup(problem->kind), kind);
    }
    if (++kind->count > PROBLEMS_OF_A_KIND) {
        message_free(problem);
        return;
    }
    kind->last_shown = problem;
    g_ptr_array_add(tally->problems, problem);
}

void tally_report_error(Tally *tally, const char *what, const GError *error) {
    if (error->domain != PROFILE_ERROR) {
        if (!tally->fault)
            tally->fault = g_error_copy(error);
        return;
    }
    tally_report(tally, problem_new(profile_error_kind(error), "%s: %s", what, error->message));
}

static void mention_unshown(void *name G_GNUC_UNUSED, void *data, void *unused G_GNUC_UNUSED) {
    const Kind *kind = data;
    if (kind->count <= PROBLEMS_OF_A_KIND)
        return;
    g_autofree char *message = kind->last_shown->message;
    kind->last_shown->message = g_strdup_printf("%s (and %u more like it in this test)", message,
                                                kind->count - PROBLEMS_OF_A_KIND);
}

static void add_counted(void *key G_GNUC_UNUSED, void *data, void *context) {
    Share *share = data;
    Collected *collected = context;
    const KnownModule *known = share->known;
    GBytes *counts =
        share->sum ? counter_sum_encode(share->sum) : g_steal_pointer(&share->only_counts);
    if (!counts)
        return;
    ModuleUse *use = known_module_use(known, share->processes);
    use->counts.data = g_bytes_unref_to_data(counts, &use->counts.len);
    MESSAGE_APPEND(collected, modules, use);
}

static gboolean add_left_out(void *path G_GNUC_UNUSED, void *use, void *context) {
    Collected *collected = context;
    MESSAGE_APPEND(collected, modules, use);
    return TRUE;
}

static void add_late(void *packed, void *same G_GNUC_UNUSED, void *context) {
    Collected *collected = context;
    Bytes use = bytes_of(packed);
    MESSAGE_APPEND(collected, late_counts,
                   message_unpack(&module_use__descriptor, use.data, use.size));
}

Collected *tally_finish_attempt(Tally *tally, GError **error) {
    if (tally->fault) {
        g_propagate_error(error, g_steal_pointer(&tally->fault));
        return NULL;
    }
    Collected *collected = MESSAGE_NEW(collected);
    g_hash_table_foreach(tally->shares, add_counted, collected);
    g_hash_table_foreach_steal(tally->left_out, add_left_out, collected);
    collected->lacks_late_counts = tally->late_awaited != 0;
    g_hash_table_foreach(tally->late, add_late, collected);
    g_hash_table_foreach(tally->kinds, mention_unshown, NULL);
    while (tally->problems->len > 0)
        MESSAGE_APPEND(collected, problems, g_ptr_array_steal_index(tally->problems, 0));
    return collected;
}
