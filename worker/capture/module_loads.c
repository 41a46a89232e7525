/* Decides, from the journal of one attempt, which counts of each module load are counted.
 *
 * A load is one module in one process; a forked child has a load of its own. These rules make each
 * load count once:
 *
 * - Final counts come from the runtime's own write, or from a process that is certain to end and
 *   has no relatives. They are counted as soon as they are read.
 * - Provisional counts come from a rescue of a process that may go on (its exec may fail), or that
 *   shares counts with a relative through fork. They are held until the attempt is over, and later
 *   counts of the same load replace them.
 * - Shared counts are what the load had at a fork, and a relative has counted already. They are
 *   subtracted from provisional counts, and never from final ones. Counts only grow, so those of
 * the latest such fork include those of all earlier forks.
 * - A load that has started and has no counts at the end is reported by name. */
#include "worker/capture/module_loads.h"

#include "shared/os/files.h"

#include <inttypes.h>
#include <unistd.h>

typedef struct {
    const KnownModule *known;
    GBytes *counts;
    GBytes *raw; /* --audit: the profile that they were taken from */
} WrittenCounts;

typedef struct {
    char *path; /* NULL if only its relatives have spoken of it */
    uint32_t pid;
    Ending ending;
    bool counted;
    bool settled; /* counted, left out or named: nothing is left to do for it */

    WrittenCounts provisional;
    GBytes *shared; /* what relatives have counted of it, as of the latest such fork */
    uint64_t shared_fork;
} ModuleLoad;

struct ModuleLoads {
    SpoolReader *reader;
    GHashTable *by_name;
    GPtrArray *in_order;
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

ModuleLoads *module_loads_new(SpoolReader *reader) {
    ModuleLoads *loads = g_new(ModuleLoads, 1);
    *loads = (ModuleLoads){reader, g_hash_table_new(NULL, NULL),
                           g_ptr_array_new_with_free_func(load_free)};
    return loads;
}

void module_loads_free(ModuleLoads *loads) {
    g_hash_table_unref(loads->by_name);
    g_ptr_array_unref(loads->in_order);
    g_free(loads);
}

void module_loads_forget(ModuleLoads *loads) {
    g_hash_table_remove_all(loads->by_name);
    g_ptr_array_set_size(loads->in_order, 0);
}

static ModuleLoad *load_with_id(ModuleLoads *loads, uint64_t name) {
    ModuleLoad *load = g_hash_table_lookup(loads->by_name, hash_key(name));
    if (!load) {
        load = g_new0(ModuleLoad, 1);
        g_hash_table_insert(loads->by_name, hash_key(name), load);
        g_ptr_array_add(loads->in_order, load);
    }
    return load;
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
    if (!written->known || !reader->audit)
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

static void hear_counts(const SpoolReader *reader, ModuleLoad *load, const Entry *entry,
                        const char *path) {
    g_auto(WrittenCounts) written = {0};
    g_autoptr(GError) error = NULL;
    bool received = receive(reader, entry, path, &written, &error);
    if (received && entry->header.detail == COUNTS_PROVISIONAL) {
        written_counts_clear(&load->provisional);
        load->provisional = written;
        written = (WrittenCounts){0};
        return;
    }
    if (!received || !count(reader, load, &written, &error))
        report_loss(reader, path, error);
    settle(load);
}

static void hear_shared(ModuleLoad *load, const Entry *entry) {
    if (load->settled || (load->shared && entry->header.number <= load->shared_fork))
        return;
    g_clear_pointer(&load->shared, g_bytes_unref);
    load->shared = g_bytes_new(entry->body.data, entry->body.size);
    load->shared_fork = entry->header.number;
}

static void hear_refusal(const SpoolReader *reader, uint64_t version, const char *path) {
    g_autoptr(GError) error = NULL;
    if (version < RAW_VERSION_OLDEST || version > RAW_VERSION_NEWEST)
        profile_fail(&error, PROFILE_UNKNOWN_VERSION,
                     "it has raw version %" PRIu64 ", and covfarm reads versions %d to %d", version,
                     RAW_VERSION_OLDEST, RAW_VERSION_NEWEST);
    else
        profile_fail(&error, PROFILE_UNSUPPORTED,
                     "its runtime does not write it the way LLVM's does; try --raw-files");
    report_loss(reader, path, error);
}

void module_loads_hear(ModuleLoads *loads, const Entry *entry) {
    const EntryHeader *header = &entry->header;
    g_autofree char *path = text_of_bytes(entry->path);
    ModuleLoad *load = load_with_id(loads, header->load);
    switch ((EntryKind)header->kind) {
    case ENTRY_STARTED:
        load->pid = header->pid;
        if (!load->path)
            load->path = g_steal_pointer(&path);
        break;
    case ENTRY_LEFT_OUT:
        if (!load->settled && header->detail != MODULE_COUNTS)
            tally_leave_out(loads->reader->tally, path, eligibility_text(header->detail));
        settle(load);
        break;
    case ENTRY_COUNTS:
        hear_counts(loads->reader, load, entry, path);
        break;
    case ENTRY_SHARED_COUNTS:
        hear_shared(load, entry);
        break;
    case ENTRY_ENDED:
        load->ending = header->detail;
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
    if (load->shared && written->known->counted) {
        GBytes *own = counts_subtract(written->known->counted, bytes_of(written->counts),
                                      bytes_of(load->shared), error);
        if (!own)
            return false;
        written_counts_clear(written);
        written->counts = own;
    }
    return count(reader, load, written, error);
}

static void name_silent(const SpoolReader *reader, const ModuleLoad *load) {
    const Settings *settings = reader->settings;
    const char *how = "was killed or crashed";
    const char *remedy = settings->rescue_signals ? "" : "; --abrupt-exits all would count it";
    if (load->ending == ENDING_DECLINED) {
        how = "exited";
        remedy = "; the profile runtime has said why in the test's output";
    } else if (load->ending != ENDING_UNKNOWN) {
        how = load->ending == ENDING_EXIT ? "called _exit" : "called exec";
        remedy = settings->rescue_exits ? "" : "; --abrupt-exits exits would count it";
    }
    tally_report(reader->tally,
                 problem_new(PROBLEM_NO_PROFILE, "%s (process %u) %s before it wrote its profile%s",
                             load->path, load->pid, how, remedy));
}

void module_loads_settle(ModuleLoads *loads) {
    for (guint i = 0; i < loads->in_order->len; i++) {
        ModuleLoad *load = loads->in_order->pdata[i];
        g_autoptr(GError) error = NULL;
        if (load->provisional.counts) {
            if (!count_provisional(loads->reader, load, &error))
                report_loss(loads->reader, load->provisional.known->path, error);
        } else if (load->path && !load->settled && load->ending != ENDING_HARMLESS) {
            name_silent(loads->reader, load);
        }
        settle(load);
    }
}
