/* One Slurm command runs at a time. Workers are submitted only on the heels of a listing of the
 * queue, so the limit holds even if an sbatch that seemed to fail has worked. */
#include "coordinator/fleet/fleet.h"

#include "coordinator/fleet/slurm.h"
#include "shared/base/log.h"

enum {
    /* Between listings: slurmctld serves a whole cluster. An idle farm asks it nothing. */
    SHORTEST_GAP_MS = 1000,
    USUAL_GAP_MS = 10 * 1000,
    FIRST_PAUSE_MS = 2000,
    LONGEST_PAUSE_MS = 300 * 1000,
};

typedef struct {
    SlurmJob job;
    bool may_vanish; /* its worker has been seen, or its end is no surprise */
    bool connected;
} Member;

struct Fleet {
    Slurm slurm;
    Coordinator *coordinator;
    GArray *members;
    unsigned wanted;
    bool asking;
    bool stale; /* the queue has probably changed */
    Millis listed_at;
    Millis pause; /* doubles with each failure, until a worker joins */
    Millis resume_at;
    char *trouble;
};

Fleet *fleet_new(const FleetSettings *settings, const char *state, Coordinator *coordinator,
                 GError **error) {
    Slurm slurm;
    if (!slurm_init(&slurm, settings, state, error))
        return NULL;
    Fleet *fleet = g_new(Fleet, 1);
    *fleet = (Fleet){.slurm = slurm,
                     .coordinator = coordinator,
                     .members = g_array_new(FALSE, FALSE, sizeof(Member)),
                     .stale = true};
    log_info("fleet", "job_name", slurm.job_name, "most_workers",
             LOG_NUMBER(settings->most_workers), "slots", LOG_NUMBER(settings->slots));
    return fleet;
}

static Member *find_member(GArray *members, uint64_t job) {
    for (guint i = 0; job && i < members->len; i++)
        if (g_array_index(members, Member, i).job.id == job)
            return &g_array_index(members, Member, i);
    return NULL;
}

static const Member *first_pending(const Fleet *fleet) {
    for (guint i = 0; i < fleet->members->len; i++)
        if (g_array_index(fleet->members, Member, i).job.pending)
            return &g_array_index(fleet->members, Member, i);
    return NULL;
}

/* ---- Failures ---- */

static void back_off(Fleet *fleet, const char *cause) {
    fleet->pause = CLAMP(fleet->pause * 2, FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
    fleet->resume_at = clock_now() + fleet->pause;
    fleet->stale = true;
    g_free(fleet->trouble);
    fleet->trouble = g_strdup(cause);
    log_warning("fleet-failed", "cause", cause, "retry_seconds", LOG_NUMBER(fleet->pause / 1000));
}

static void forget_failures(Fleet *fleet) {
    fleet->pause = 0;
    fleet->resume_at = 0;
    g_clear_pointer(&fleet->trouble, g_free);
}

/* ---- Asking Slurm ---- */

static void adjust(Fleet *fleet);

static void hear_submitted(void *context, const char *output, const char *failure) {
    Fleet *fleet = context;
    fleet->asking = false;
    Member member = {.job = {.id = output ? slurm_parse_id(output) : 0, .pending = true}};
    if (!member.job.id) {
        back_off(fleet, failure ? failure : "sbatch printed no job id");
        return;
    }
    log_info("fleet-submitted", "slurm_job", LOG_NUMBER(member.job.id));
    g_array_append_val(fleet->members, member);
    adjust(fleet);
}

static void hear_cancelled(void *context, const char *output G_GNUC_UNUSED, const char *failure) {
    Fleet *fleet = context;
    fleet->asking = false;
    if (failure)
        back_off(fleet, failure);
    else
        fleet->stale = true;
}

static void adjust(Fleet *fleet) {
    if (fleet->members->len < fleet->wanted) {
        fleet->asking = true;
        slurm_submit(&fleet->slurm, hear_submitted, fleet);
    } else if (fleet->wanted == 0 && first_pending(fleet)) {
        log_info("fleet-cancelling-pending");
        for (guint i = 0; i < fleet->members->len; i++)
            g_array_index(fleet->members, Member, i).may_vanish = true;
        fleet->asking = true;
        slurm_cancel_pending(&fleet->slurm, hear_cancelled, fleet);
    }
}

/* Returns a job that has gone without its worker ever joining, or 0. */
static uint64_t replace_members(Fleet *fleet, const GArray *jobs) {
    g_autoptr(GArray) former = fleet->members;
    fleet->members = g_array_new(FALSE, FALSE, sizeof(Member));
    for (guint i = 0; i < jobs->len; i++) {
        const SlurmJob *job = &g_array_index(jobs, SlurmJob, i);
        const Member *known = find_member(former, job->id);
        Member member = known ? *known : (Member){.may_vanish = true};
        member.job = *job;
        g_array_append_val(fleet->members, member);
    }
    for (guint i = 0; i < former->len; i++) {
        const Member *member = &g_array_index(former, Member, i);
        if (!member->may_vanish && !find_member(fleet->members, member->job.id))
            return member->job.id;
    }
    return 0;
}

static void hear_listed(void *context, const char *output, const char *failure) {
    Fleet *fleet = context;
    fleet->asking = false;
    fleet->listed_at = clock_now();
    if (failure) {
        back_off(fleet, failure);
        return;
    }
    g_autoptr(GArray) jobs = slurm_parse_list(output);
    uint64_t stillborn = replace_members(fleet, jobs);
    if (stillborn) {
        g_autofree char *cause = g_strdup_printf(
            "Slurm job %" G_GUINT64_FORMAT " ended before its worker joined. The nodes must have "
            "%s and reach the advertised address; --fleet-option=--output=FILE keeps their logs",
            stillborn, fleet->slurm.program);
        back_off(fleet, cause);
    } else {
        adjust(fleet);
    }
}

/* ---- Watching the farm ---- */

static void call_roll(Fleet *fleet, const Farm *farm) {
    g_autoptr(GHashTable) present = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < farm->workers->len; i++) {
        const Worker *worker = farm->workers->pdata[i];
        g_hash_table_add(present, GSIZE_TO_POINTER(slurm_job_of_worker(worker->poll->name)));
    }
    for (guint i = 0; i < fleet->members->len; i++) {
        Member *member = &g_array_index(fleet->members, Member, i);
        bool connected = g_hash_table_contains(present, GSIZE_TO_POINTER(member->job.id));
        if (connected && !member->connected) {
            member->may_vanish = true;
            member->job.pending = false;
            forget_failures(fleet);
        }
        fleet->stale |= member->connected && !connected;
        member->connected = connected;
    }
}

/* Leaves out the tests that workers from elsewhere are running. */
static uint64_t tests_to_serve(const Assignment *assignment) {
    uint64_t tests = farm_demand_of(assignment);
    for (const GList *link = assignment->leases.head; link; link = link->next) {
        const Lease *lease = link->data;
        if (!slurm_job_of_worker(lease->worker->poll->name))
            tests -= MIN(tests, lease->running);
    }
    return tests;
}

static unsigned workers_wanted(const FleetSettings *settings, const Farm *farm) {
    uint64_t tests = 0;
    for (guint i = 0; i < farm->assignments->len; i++)
        tests += tests_to_serve(farm->assignments->pdata[i]);
    return (unsigned)MIN((tests + settings->slots - 1) / settings->slots, settings->most_workers);
}

static void explain(const Fleet *fleet) {
    const Member *pending = first_pending(fleet);
    g_autofree char *wait = pending && *pending->job.reason
                                ? g_strdup_printf("Slurm job %" G_GUINT64_FORMAT " is pending (%s)",
                                                  pending->job.id, pending->job.reason)
                                : NULL;
    coordinator_explain_absence(fleet->coordinator, wait ? wait : fleet->trouble);
}

static bool listing_is_due(const Fleet *fleet, Millis now) {
    if (fleet->asking || now < fleet->resume_at)
        return false;
    bool urgent = fleet->stale || fleet->members->len < fleet->wanted;
    return (urgent || fleet->members->len > 0) &&
           now - fleet->listed_at >= (urgent ? SHORTEST_GAP_MS : USUAL_GAP_MS);
}

void fleet_review(Fleet *fleet) {
    const Farm *farm = coordinator_farm(fleet->coordinator);
    if (!farm)
        return;
    call_roll(fleet, farm);
    unsigned wanted = workers_wanted(fleet->slurm.settings, farm);
    if (wanted > 0 && fleet->wanted == 0)
        forget_failures(fleet); /* whoever mended the cause and submits again need not wait */
    fleet->stale |= wanted == 0 && fleet->wanted > 0 && first_pending(fleet);
    fleet->wanted = wanted;
    explain(fleet);
    if (listing_is_due(fleet, clock_now())) {
        fleet->asking = true;
        fleet->stale = false;
        slurm_list(&fleet->slurm, hear_listed, fleet);
    }
}
