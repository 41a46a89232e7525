#include "worker/capture/module_loads.h"

#include "shared/os/files.h"

#include <inttypes.h>
#include <unistd.h>

typedef struct {
    const KnownModule *known;
    GBytes *counts;
    GBytes *raw; /* --audit: the profile that they were taken from */
} Delivery;

typedef struct {
    char *path; /* NULL if only its relatives have spoken of it */
    uint32_t pid;
    Ending ending;
    bool counted;
    bool settled; /* counted, left out or named: nothing is left to do for it */

    Delivery provisional;
    GBytes *shared; /* what relatives have counted of it, as of the latest such fork */
    uint64_t shared_fork;
} Life;

struct Lives {
    Intake *intake;
    GHashTable *by_name;
    GPtrArray *in_order;
};

static void delivery_clear(Delivery *delivery) {
    g_clear_pointer(&delivery->counts, g_bytes_unref);
    g_clear_pointer(&delivery->raw, g_bytes_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Delivery, delivery_clear)

static void settle(Life *life) {
    life->settled = true;
    delivery_clear(&life->provisional);
    g_clear_pointer(&life->shared, g_bytes_unref);
    g_clear_pointer(&life->path, g_free);
}

static void life_free(void *life) {
    settle(life);
    g_free(life);
}

Lives *lives_new(Intake *intake) {
    Lives *lives = g_new(Lives, 1);
    *lives =
        (Lives){intake, g_hash_table_new(NULL, NULL), g_ptr_array_new_with_free_func(life_free)};
    return lives;
}

void lives_free(Lives *lives) {
    g_hash_table_unref(lives->by_name);
    g_ptr_array_unref(lives->in_order);
    g_free(lives);
}

void lives_forget(Lives *lives) {
    g_hash_table_remove_all(lives->by_name);
    g_ptr_array_set_size(lives->in_order, 0);
}

static Life *life_named(Lives *lives, uint64_t name) {
    Life *life = g_hash_table_lookup(lives->by_name, hash_key(name));
    if (!life) {
        life = g_new0(Life, 1);
        g_hash_table_insert(lives->by_name, hash_key(name), life);
        g_ptr_array_add(lives->in_order, life);
    }
    return life;
}

static void report_loss(const Intake *intake, const char *path, const GError *error) {
    g_autofree char *what = g_strconcat("the profile of ", path, NULL);
    tally_report_error(intake->tally, what, error);
}

static bool receive(const Intake *intake, const Entry *entry, const char *path, Delivery *delivery,
                    GError **error) {
    g_autofree char *template_file = g_strdup_printf("%s/" TEMPLATE_FOLDER "/%" PRIx64,
                                                     depot_path(intake->depot), entry->header.key);
    delivery->known = catalog_of_template(intake->catalog, template_file, path, error);
    delivery->counts = g_bytes_new(entry->body.data, entry->body.size);
    if (!delivery->known || !intake->audit)
        return delivery->known != NULL;
    g_autofree char *audit_file =
        g_strdup_printf("%s/" AUDIT_PREFIX "%" PRIx64, intake->folder, entry->header.number);
    delivery->raw = map_file(audit_file, error);
    unlink(audit_file);
    return delivery->raw != NULL;
}

static bool count(const Intake *intake, Life *life, const Delivery *delivery, GError **error) {
    Bytes counts = bytes_of(delivery->counts);
    if (!tally_add_counts(intake->tally, delivery->known, counts, !life->counted, error))
        return false;
    life->counted = true;
    if (!intake->audit || !delivery->known->counted)
        return true;
    if (delivery->raw)
        audit_keep_raw(intake->audit, delivery->known, bytes_of(delivery->raw));
    else
        audit_keep_counts(intake->audit, delivery->known, counts);
    return true;
}

static void hear_counts(const Intake *intake, Life *life, const Entry *entry, const char *path) {
    g_auto(Delivery) delivery = {0};
    g_autoptr(GError) error = NULL;
    bool received = receive(intake, entry, path, &delivery, &error);
    if (received && entry->header.detail == COUNTS_PROVISIONAL) {
        delivery_clear(&life->provisional);
        life->provisional = delivery;
        delivery = (Delivery){0};
        return;
    }
    if (!received || !count(intake, life, &delivery, &error))
        report_loss(intake, path, error);
    settle(life);
}

static void hear_shared(Life *life, const Entry *entry) {
    if (life->settled || (life->shared && entry->header.number <= life->shared_fork))
        return;
    g_clear_pointer(&life->shared, g_bytes_unref);
    life->shared = g_bytes_new(entry->body.data, entry->body.size);
    life->shared_fork = entry->header.number;
}

static void hear_refusal(const Intake *intake, uint64_t version, const char *path) {
    g_autoptr(GError) error = NULL;
    if (version < RAW_VERSION_OLDEST || version > RAW_VERSION_NEWEST)
        profile_fail(&error, PROFILE_UNKNOWN_VERSION,
                     "it has raw version %" PRIu64 ", and covfarm reads versions %d to %d", version,
                     RAW_VERSION_OLDEST, RAW_VERSION_NEWEST);
    else
        profile_fail(&error, PROFILE_UNSUPPORTED,
                     "its runtime does not write it the way LLVM's does; try --raw-files");
    report_loss(intake, path, error);
}

void lives_hear(Lives *lives, const Entry *entry) {
    const EntryHeader *header = &entry->header;
    g_autofree char *path = text_of_bytes(entry->path);
    Life *life = life_named(lives, header->life);
    switch ((EntryKind)header->kind) {
    case ENTRY_STARTED:
        life->pid = header->pid;
        if (!life->path)
            life->path = g_steal_pointer(&path);
        break;
    case ENTRY_LEFT_OUT:
        if (!life->settled && header->detail != MODULE_COUNTS)
            tally_leave_out(lives->intake->tally, path, standing_text(header->detail));
        settle(life);
        break;
    case ENTRY_COUNTS:
        hear_counts(lives->intake, life, entry, path);
        break;
    case ENTRY_SHARED_COUNTS:
        hear_shared(life, entry);
        break;
    case ENTRY_ENDED:
        life->ending = header->detail;
        break;
    case ENTRY_REFUSED:
        hear_refusal(lives->intake, header->number, path);
        settle(life);
        break;
    default:
        break;
    }
}

static bool count_provisional(const Intake *intake, Life *life, GError **error) {
    Delivery *delivery = &life->provisional;
    if (life->shared && delivery->known->counted) {
        GBytes *own = counts_subtract(delivery->known->counted, bytes_of(delivery->counts),
                                      bytes_of(life->shared), error);
        if (!own)
            return false;
        delivery_clear(delivery);
        delivery->counts = own;
    }
    return count(intake, life, delivery, error);
}

static void name_silent(const Intake *intake, const Life *life) {
    const Settings *settings = intake->settings;
    const char *how = "was killed or crashed";
    const char *remedy = settings->rescue_signals ? "" : "; --abrupt-exits all would count it";
    if (life->ending == ENDING_DECLINED) {
        how = "exited";
        remedy = "; the profile runtime has said why in the test's output";
    } else if (life->ending != ENDING_UNKNOWN) {
        how = life->ending == ENDING_EXIT ? "called _exit" : "called exec";
        remedy = settings->rescue_exits ? "" : "; --abrupt-exits exits would count it";
    }
    tally_report(intake->tally, problem_new(SEVERITY__WARNING, "no-profile",
                                            "%s (process %u) %s before it wrote its profile%s",
                                            life->path, life->pid, how, remedy));
}

void lives_settle(Lives *lives) {
    for (guint i = 0; i < lives->in_order->len; i++) {
        Life *life = lives->in_order->pdata[i];
        g_autoptr(GError) error = NULL;
        if (life->provisional.counts) {
            if (!count_provisional(lives->intake, life, &error))
                report_loss(lives->intake, life->provisional.known->path, error);
        } else if (life->path && !life->settled && life->ending != ENDING_HARMLESS) {
            name_silent(lives->intake, life);
        }
        settle(life);
    }
}
