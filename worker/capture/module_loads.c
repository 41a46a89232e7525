/* Decides, from the journal of one attempt, which counts of each module load are counted.
 *
 * A load is one module in one process; a forked child has a load of its own. These rules make each
 * load count once:
 *
 * - Final counts come from the runtime's own write, or from a process that is certain to end and
 *   has no relatives. They are counted as soon as they are read.
 * - Requested counts come from a write that the program has asked for. They are counted at once
 *   too, but the process goes on.
 * - Provisional counts come from a rescue of a process that may go on (its exec may fail), or whose
 *   counts have partly come another way. They are held until the process and all its forks have
 *   ended, and later counts of the same load replace them.
 * - Shared counts are what has come another way: the load's requested counts, or what it had at a
 *   fork, if a relative has counted that. They are subtracted from provisional counts, and never
 *   from the runtime's own writes. Counts grow, so the latest shared counts include earlier ones.
 * - Only a reset by the program keeps counts from growing. It shows as a counter that has fallen to
 *   zero. Counts from after a reset have nothing in common with those from before it.
 * - A load whose last counts have not come at the end is reported by name. */
#include "worker/capture/module_loads.h"

#include "shared/os/files.h"
#include "worker/capture/silence.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

typedef struct {
    const KnownModule *known;
    GBytes *counts;
    GBytes *raw; /* --audit: the profile that they were taken from */
} WrittenCounts;

typedef struct ModuleLoad {
    uint64_t name;
    char *path; /* NULL if only its relatives have spoken of it */
    uint32_t pid;
    uint32_t last_speaker;
    struct ModuleLoad *parent; /* the load that it was forked from, or NULL */
    bool is_needed;            /* only while module_loads_retire runs */
    Ending ending;
    Obstacle obstacle;
    bool counted;
    bool goes_on; /* since its provisional counts */
    bool has_reset;
    bool settled; /* counted, left out or named: nothing is left to do for it */

    WrittenCounts provisional;
    GBytes *shared;
    uint64_t shared_moment;
} ModuleLoad;

/* Shared counts, waiting for the counts that are said to hold them. */
typedef struct {
    uint64_t holder;
    ModuleLoad *load;
    uint64_t moment;
    GBytes *counts;
} Claim;

struct ModuleLoads {
    SpoolReader *reader;
    GHashTable *by_name;
    GPtrArray *in_order;
    GArray *claims;
};

static void written_counts_clear(WrittenCounts *written) {
    g_clear_pointer(&written->counts, g_bytes_unref);
    g_clear_pointer(&written->raw, g_bytes_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WrittenCounts, written_counts_clear)

static void settle(ModuleLoad *load) {
    load->settled = true;
    written_counts_clear(&load->provisional);
    g_clear_pointer(&load->shared, g_bytes_unref);
    g_clear_pointer(&load->path, g_free);
}

static void load_free(void *load) {
    settle(load);
    g_free(load);
}

static void claim_clear(void *claim) {
    g_bytes_unref(((Claim *)claim)->counts);
}

ModuleLoads *module_loads_new(SpoolReader *reader) {
    ModuleLoads *loads = g_new(ModuleLoads, 1);
    *loads = (ModuleLoads){reader, g_hash_table_new(NULL, NULL),
                           g_ptr_array_new_with_free_func(load_free),
                           g_array_new(FALSE, FALSE, sizeof(Claim))};
    g_array_set_clear_func(loads->claims, claim_clear);
    return loads;
}

void module_loads_free(ModuleLoads *loads) {
    g_array_unref(loads->claims);
    g_hash_table_unref(loads->by_name);
    g_ptr_array_unref(loads->in_order);
    g_free(loads);
}

void module_loads_forget(ModuleLoads *loads) {
    g_array_set_size(loads->claims, 0);
    g_hash_table_remove_all(loads->by_name);
    g_ptr_array_set_size(loads->in_order, 0);
}

static ModuleLoad *load_with_id(ModuleLoads *loads, uint64_t name) {
    ModuleLoad *load = g_hash_table_lookup(loads->by_name, hash_key(name));
    if (!load) {
        load = g_new0(ModuleLoad, 1);
        load->name = name;
        g_hash_table_insert(loads->by_name, hash_key(name), load);
        g_ptr_array_add(loads->in_order, load);
    }
    return load;
}

/* A child that was forked out of the library's sight speaks under its parent's load. */
static ModuleLoad *load_of_process(ModuleLoads *loads, uint64_t name, uint32_t pid) {
    ModuleLoad *load = load_with_id(loads, name);
    return load->pid && load->pid != pid ? load_with_id(loads, name + pid) : load;
}

static void report_loss(const SpoolReader *reader, const char *path, const GError *error) {
    g_autofree char *what = g_strconcat("the profile of ", path, NULL);
    tally_report_error(reader->tally, what, error);
}

static bool receive(const SpoolReader *reader, const Entry *entry, const char *path,
                    WrittenCounts *written, GError **error) {
    g_autofree char *template_file = g_strdup_printf(
        "%s/" TEMPLATE_FOLDER "/%" PRIx64, spool_root_path(reader->root), entry->header.key);
    written->known = catalog_of_template(reader->catalog, template_file, path, error);
    written->counts = g_bytes_new(entry->body.data, entry->body.size);
    if (!written->known || !reader->audit || !entry->header.number)
        return written->known != NULL;
    g_autofree char *audit_file =
        g_strdup_printf("%s/" AUDIT_PREFIX "%" PRIx64, reader->folder, entry->header.number);
    written->raw = map_file(audit_file, error);
    unlink(audit_file);
    return written->raw != NULL;
}

static bool count(const SpoolReader *reader, ModuleLoad *load, const WrittenCounts *written,
                  GError **error) {
    Bytes counts = bytes_of(written->counts);
    if (!tally_add_counts(reader->tally, written->known, counts, !load->counted, error))
        return false;
    load->counted = true;
    if (!reader->audit || !written->known->counted)
        return true;
    if (written->raw)
        audit_keep_raw(reader->audit, written->known, bytes_of(written->raw));
    else
        audit_keep_counts(reader->audit, written->known, counts);
    return true;
}

static void share(ModuleLoad *load, uint64_t moment, GBytes *counts) {
    if (load->settled || (load->shared && moment <= load->shared_moment))
        return;
    g_clear_pointer(&load->shared, g_bytes_unref);
    load->shared = g_bytes_ref(counts);
    load->shared_moment = moment;
}

static void hear_shared(ModuleLoads *loads, const Entry *entry) {
    Claim claim = {entry->header.key, load_with_id(loads, entry->header.load), entry->header.moment,
                   g_bytes_new(entry->body.data, entry->body.size)};
    g_array_append_val(loads->claims, claim);
}

static void decide_claims(ModuleLoads *loads, const Entry *holder) {
    for (guint i = loads->claims->len; i-- > 0;) {
        Claim *claim = &g_array_index(loads->claims, Claim, i);
        if (claim->holder != holder->header.load)
            continue;
        if (counts_compare(bytes_of(claim->counts), holder->body) != COUNTERS_CLEARED)
            share(claim->load, claim->moment, claim->counts);
        g_array_remove_index_fast(loads->claims, i);
    }
}

static void hear_counts(const SpoolReader *reader, ModuleLoad *load, const Entry *entry,
                        const char *path) {
    g_auto(WrittenCounts) written = {0};
    g_autoptr(GError) error = NULL;
    bool received = receive(reader, entry, path, &written, &error);
    written_counts_clear(&load->provisional);
    if (received && entry->header.detail == COUNTS_PROVISIONAL) {
        load->provisional = written;
        load->goes_on = false;
        written = (WrittenCounts){0};
    } else if (!received || !count(reader, load, &written, &error)) {
        report_loss(reader, path, error);
        settle(load);
    } else if (entry->header.detail == COUNTS_REQUESTED) {
        load->has_reset |=
            load->shared && counts_compare(bytes_of(load->shared), entry->body) == COUNTERS_CLEARED;
        share(load, entry->header.moment, written.counts);
    } else {
        settle(load);
    }
}

static void hear_ending(ModuleLoad *load, Ending ending) {
    load->ending = ending;
    load->goes_on = true;
    if (ending == ENDING_HARMLESS)
        written_counts_clear(&load->provisional);
}

static void hear_refusal(const SpoolReader *reader, uint64_t version, const char *path) {
    g_autoptr(GError) error = NULL;
    if (raw_version_check(version, &error))
        profile_fail(&error, PROFILE_UNSUPPORTED,
                     "its runtime does not write it the way LLVM's does; try --raw-files");
    report_loss(reader, path, error);
}

void module_loads_hear_loss(ModuleLoads *loads, uint64_t load, uint32_t pid, const char *path,
                            int cause) {
    const SpoolReader *reader = loads->reader;
    g_autoptr(GError) full = NULL;
    if ((cause == ENOSPC || cause == EDQUOT) && !spool_root_fail_full(reader->root, &full))
        tally_report_error(reader->tally, path, full);
    else
        tally_report(reader->tally, problem_new(PROBLEM_UNWRITTEN_PROFILE,
                                                "%s (process %u) could not write its profile: %s",
                                                path, pid, g_strerror(cause)));
    settle(load_of_process(loads, load, pid));
}

static void hear_late_counts(const SpoolReader *reader, const Entry *entry) {
    g_autofree char *path = text_of_bytes(entry->path);
    g_auto(WrittenCounts) written = {0};
    if (entry->header.detail == LATE_AWAITED)
        tally_await_late_counts(reader->tally);
    else if (receive(reader, entry, path, &written, NULL))
        tally_add_late_counts(reader->tally, written.known, entry->body);
}

void module_loads_hear(ModuleLoads *loads, const Entry *entry) {
    const EntryHeader *header = &entry->header;
    if (header->kind == ENTRY_LATE_COUNTS) {
        hear_late_counts(loads->reader, entry);
        return;
    }
    if (header->kind == ENTRY_SHARED_COUNTS) {
        hear_shared(loads, entry);
        return;
    }
    g_autofree char *path = text_of_bytes(entry->path);
    ModuleLoad *load = load_of_process(loads, header->load, header->pid);
    load->last_speaker = header->pid;
    if (header->kind == ENTRY_STARTED || header->kind == ENTRY_ENDED) {
        load->pid = header->pid;
        if (!load->path && !load->settled)
            load->path = g_strdup(path);
    }
    switch ((EntryKind)header->kind) {
    case ENTRY_STARTED:
        load->obstacle = header->detail;
        if (header->key)
            load->parent = load_with_id(loads, header->key);
        break;
    case ENTRY_LEFT_OUT:
        if (!load->settled && header->detail != MODULE_COUNTS)
            tally_leave_out(loads->reader->tally, path, eligibility_text(header->detail));
        settle(load);
        break;
    case ENTRY_COUNTS:
        decide_claims(loads, entry);
        hear_counts(loads->reader, load, entry, path);
        break;
    case ENTRY_LOST:
        module_loads_hear_loss(loads, header->load, header->pid, path, (int)header->number);
        break;
    case ENTRY_ENDED:
        hear_ending(load, header->detail);
        break;
    case ENTRY_REFUSED:
        hear_refusal(loads->reader, header->number, path);
        settle(load);
        break;
    default:
        break;
    }
}

static bool count_provisional(const SpoolReader *reader, ModuleLoad *load, GError **error) {
    WrittenCounts *written = &load->provisional;
    CounterChange change = load->shared && written->known->counted
                               ? counts_compare(bytes_of(load->shared), bytes_of(written->counts))
                               : COUNTERS_CLEARED;
    if (change == COUNTERS_LOWER || (change == COUNTERS_KEPT && load->has_reset &&
                                     !g_bytes_equal(load->shared, written->counts)))
        tally_report(reader->tally,
                     problem_new(PROBLEM_UNCERTAIN_COUNTS,
                                 "%s (process %u) ended abruptly, and may have reset its counters "
                                 "since it last wrote or forked; if it has, its counts are too low",
                                 written->known->path, load->pid));
    if (change != COUNTERS_CLEARED) {
        GBytes *own = counts_subtract(written->known->whole, bytes_of(written->counts),
                                      bytes_of(load->shared), error);
        if (!own)
            return false;
        written_counts_clear(written);
        written->counts = own;
    }
    return count(reader, load, written, error);
}

static void conclude(const SpoolReader *reader, ModuleLoad *load) {
    g_autoptr(GError) error = NULL;
    bool rescued = load->provisional.counts && !load->goes_on;
    if (load->provisional.counts && !count_provisional(reader, load, &error))
        report_loss(reader, load->provisional.known->path, error);
    if (load->path && !rescued && load->ending != ENDING_HARMLESS) {
        Silence silence = {load->path, load->pid, load->ending, load->obstacle, load->counted};
        tally_report(reader->tally, silence_problem(&silence, reader->settings));
    }
    settle(load);
}

/* A forked child may yet write counts that its ancestors' rescues must not repeat. */
static void keep_with_ancestors(ModuleLoad *load) {
    for (; load && !load->is_needed; load = load->parent)
        load->is_needed = true;
}

void module_loads_retire(ModuleLoads *loads, const Census *census) {
    for (guint i = 0; i < loads->claims->len; i++)
        keep_with_ancestors(g_array_index(loads->claims, Claim, i).load);
    for (guint i = 0; i < loads->in_order->len; i++) {
        ModuleLoad *load = loads->in_order->pdata[i];
        bool has_doubtful_pid = load->obstacle == OBSTACLE_SECCOMP && !load->settled;
        if (has_doubtful_pid || !census_lacks(census, load->last_speaker))
            keep_with_ancestors(load);
    }
    gsize count;
    g_autofree ModuleLoad **all = (ModuleLoad **)g_ptr_array_steal(loads->in_order, &count);
    for (gsize i = 0; i < count; i++) {
        if (all[i]->is_needed) {
            all[i]->is_needed = false;
            g_ptr_array_add(loads->in_order, all[i]);
        } else {
            conclude(loads->reader, all[i]);
            g_hash_table_remove(loads->by_name, hash_key(all[i]->name));
            load_free(all[i]);
        }
    }
}

void module_loads_settle(ModuleLoads *loads) {
    for (guint i = 0; i < loads->in_order->len; i++)
        conclude(loads->reader, loads->in_order->pdata[i]);
}
