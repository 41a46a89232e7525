/* Everything here runs on the main thread, apart from merge_for_audit. */
#include "worker/worker.h"

#include "shared/base/log.h"
#include "shared/binary/platform.h"
#include "shared/os/stop.h"
#include "worker/audit.h"
#include "worker/capture/module_files.h"
#include "worker/executor_process.h"

#include <nng/nng.h>
#include <nng/supplemental/util/platform.h>
#include <unistd.h>

enum {
    TICK_MS = 50,
    CLEANUP_MS = 1200, /* with the agent's drain, under the 5 s that fleets allow */
};

enum {
    HANDOVER_WORTHWHILE =
        8 << 20 /* bytes of a module; a smaller one is sent in a few milliseconds */
};

typedef struct {
    Host host; /* first, so that a Host is a Machine */
    AgentSettings agent_settings;
    const char *handover;
    ExecutorProcessOwner owner;
    Link *link;
    Agent *agent;
    GHashTable *executors; /* by job */
    GThreadPool *auditors;
    Millis started;
    bool draining;
    bool hurried; /* by a second signal; the executors clean up by themselves */
    bool orphaned;
} Machine;

/* Something that the agent has asked for, and will hear of later. */
typedef struct {
    Machine *machine;
    uint64_t tag;
    GStrv profiles;
    unsigned llvm_major;
    AuditReference *reference;
} HostCall;

static void advance(Machine *machine) {
    agent_advance(machine->agent, clock_now());
}

/* ---- The coordinator ---- */

static void hear_reply(Reply *reply, const GError *error, void *context) {
    g_autofree HostCall *call = context;
    Machine *machine = call->machine;
    static bool reachable = true;
    if (machine->agent) {
        if (reachable && error)
            log_warning("coordinator-unreachable", "cause", error->message);
        else if (!reachable && !error)
            log_info("coordinator-reached");
        reachable = !error;
        agent_hear_reply(machine->agent, call->tag, reply, clock_now());
        advance(machine);
    }
    message_free(reply);
}

static void send_request(Host *host, uint64_t tag, const Request *request, Millis timeout) {
    HostCall *call = g_new(HostCall, 1);
    *call = (HostCall){.machine = (Machine *)host, .tag = tag};
    link_send(call->machine->link, request, timeout, hear_reply, call);
}

/* ---- Executors ---- */

static ExecutorProcess *executor_of(Host *host, uint64_t job) {
    return g_hash_table_lookup(((Machine *)host)->executors, &job);
}

static void open_executor(Host *host, const JobOffer *offer, Millis began) {
    Machine *machine = (Machine *)host;
    /* A machine that joins late may just have been given its programs; no test built those. */
    began = MAX(began, machine->started);
    g_hash_table_insert(machine->executors, g_memdup2(&offer->id, sizeof offer->id),
                        executor_process_open(&machine->owner, offer, began));
}

static void order_executor(Host *host, uint64_t job, const Order *order) {
    executor_process_order(executor_of(host, job), order);
}

static void close_executor(Host *host, uint64_t job) {
    g_hash_table_remove(((Machine *)host)->executors, &job);
}

static GBytes *map_stored(Host *host, uint64_t job, const ContentHash *id, GError **error) {
    return module_files_map(executor_process_scratch(executor_of(host, job)), id, error);
}

static GBytes *hand_over(Host *host, uint64_t job, const ContentHash *id, GError **error) {
    GBytes *encoding = map_stored(host, job, id, error);
    const char *handover = ((Machine *)host)->handover;
    if (handover && encoding && g_bytes_get_size(encoding) > HANDOVER_WORTHWHILE)
        module_files_link(executor_process_scratch(executor_of(host, job)), id, handover);
    return encoding;
}

static Module *load_module(Host *host, uint64_t job, const ContentHash *id, GError **error) {
    g_autoptr(GBytes) encoding = hand_over(host, job, id, error);
    return encoding ? module_decode(encoding, error) : NULL;
}

static GBytes *load_source(Host *host, uint64_t job, const ContentHash *id) {
    return executor_of(host, job) ? map_stored(host, job, id, NULL) : NULL;
}

static void hear_report(void *context, uint64_t job, Report *report) {
    Machine *machine = context;
    agent_hear_report(machine->agent, job, report, clock_now());
    advance(machine);
}

static void hear_executor_end(void *context, uint64_t job, const char *how) {
    Machine *machine = context;
    agent_hear_executor_end(machine->agent, job, how);
    advance(machine);
}

/* ---- Audits ---- */

static gboolean hear_audit(void *data) {
    g_autofree HostCall *call = data;
    g_strfreev(call->profiles);
    if (call->machine->agent) {
        agent_hear_audit(call->machine->agent, call->tag, call->reference);
        advance(call->machine);
    } else {
        message_free(call->reference);
    }
    return G_SOURCE_REMOVE;
}

static void merge_for_audit(void *data, void *context G_GNUC_UNUSED) {
    HostCall *call = data;
    call->reference = audit_reference_of((const char *const *)call->profiles, call->llvm_major);
    g_idle_add_full(G_PRIORITY_DEFAULT, hear_audit, call, NULL);
}

static void request_audit(Host *host, uint64_t tag, const char *const *profiles,
                          unsigned llvm_major) {
    HostCall *call = g_new(HostCall, 1);
    *call = (HostCall){.machine = (Machine *)host,
                       .tag = tag,
                       .profiles = g_strdupv((char **)profiles),
                       .llvm_major = llvm_major};
    g_thread_pool_push(call->machine->auditors, call, NULL);
}

/* ---- The whole ---- */

static gboolean tick(void *data) {
    Machine *machine = data;
    if (machine->agent)
        advance(machine);
    return G_SOURCE_CONTINUE;
}

static void hear_stop(void *context) {
    Machine *machine = context;
    if (machine->draining) {
        machine->hurried = true;
        return;
    }
    machine->draining = true;
    log_info("draining");
    if (machine->agent) {
        agent_drain(machine->agent, clock_now());
        advance(machine);
    }
}

static void hear_cut_lifeline(void *context) {
    ((Machine *)context)->orphaned = true;
}

static WorkerEnd work(Machine *machine, GError **error) {
    WorkerEnd end;
    const char *reason;
    advance(machine);
    while (!agent_is_done(machine->agent, &end, &reason)) {
        if (machine->hurried)
            return WORKER_HURRIED;
        if (machine->orphaned)
            return WORKER_LEFT_WORK;
        if (link_is_rejected(machine->link) && !link_await_connection(machine->link, 0, error))
            return WORKER_TURNED_AWAY;
        g_main_context_iteration(NULL, TRUE);
    }
    if (reason)
        fail(error, ERROR_UNREACHABLE, "%s", reason);
    return end;
}

WorkerEnd worker_run(const WorkerSettings *settings, GError **error) {
    static Machine machine; /* sources that refer to it stay until the process ends */
    machine = (Machine){
        .host = {.send = send_request,
                 .open = open_executor,
                 .order = order_executor,
                 .close = close_executor,
                 .load_module = load_module,
                 .load_probe_map = map_stored,
                 .load_mapping = hand_over,
                 .load_source = load_source,
                 .audit = request_audit},
        .started = clock_now(),
        .agent_settings = {.id = (uint64_t)nng_random() << 32 | nng_random(),
                           .name = settings->name,
                           .platform = own_platform(),
                           .slots = settings->slots,
                           .idle_exit = settings->idle_exit},
        .owner = {.report = hear_report,
                  .end = hear_executor_end,
                  .context = &machine,
                  .spool_parent = settings->spool,
                  .cache = settings->cache},
        .handover = settings->handover,
        .link = settings->link,
        .executors = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free,
                                           (GDestroyNotify)executor_process_close),
        .auditors = g_thread_pool_new(merge_for_audit, NULL, 1, FALSE, NULL),
    };
    machine.owner.link = machine.link;
    machine.agent = agent_new(&machine.agent_settings, &machine.host, clock_now());
    stop_on_signals(hear_stop, &machine);
    if (settings->lifeline)
        stop_on_cut_lifeline(hear_cut_lifeline, &machine);
    g_timeout_add(TICK_MS, tick, &machine);
    log_info("worker-started", "worker", settings->name, "slots", LOG_NUMBER(settings->slots),
             "coordinator", settings->url);

    WorkerEnd end = work(&machine, error);

    g_clear_pointer(&machine.agent, agent_free);
    for (Millis give_up = clock_now() + CLEANUP_MS;
         !machine.hurried && executor_process_count() > 0 && clock_now() < give_up;)
        g_main_context_iteration(NULL, TRUE);
    return end;
}
