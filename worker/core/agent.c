/* The worker's side of leases.
 *
 * - Each poll lists all that the worker holds, and the coordinator takes back whatever a poll
 *   leaves out. So only the reply to the latest poll is heeded: a later poll has already given
 *   back the tests of an earlier reply.
 * - A grant renews all leases, counted from the moment at which its poll was sent. The coordinator
 *   counts from when it heard that poll, so the worker's leases always lapse first. The worker then
 *   kills its tests, and no test runs in two places at once.
 * - A finished test stays in the polls until its delta is accepted or refused. */
#include "worker/core/agent.h"

#include "shared/base/log.h"
#include "worker/core/dispatcher.h"

enum {
    ASSUMED_LEASE_MS = 6 * 1000, /* until the coordinator has named its own */
    POLLS_PER_LEASE = 6,
    PAUSE_AFTER_FAILURE_MS = 200,
    DRAIN_MS = 3500,
    PATIENCE_AT_FIRST_MS = 60 * 1000,
    PATIENCE_WITH_SINGLE_JOB_MS = 30 * 1000,
};

typedef enum {
    DEMAND_NONE,
    DEMAND_SOON,
    DEMAND_NOW,
} Demand;

struct Agent {
    const AgentSettings *settings;
    Dispatcher dispatcher;

    uint64_t poll_tag; /* of the latest poll, until it is answered */
    Millis polled_at;
    Demand polled_demand;
    bool polled_farewell;
    Millis next_poll;

    Millis lease;
    Millis leases_lapse;
    Millis give_up_at; /* on a coordinator that stays silent */
    Millis busy_at;    /* when it last had a task; NEVER before the first grant */
    Millis leave_by;   /* NEVER unless it is leaving */
    bool work_remains;
    bool tests_coming; /* so it is not idle: fetching a tree and listing it can take minutes */
    bool told_to_stop;

    bool done;
    WorkerEnd end;
    char *reason;
};

Agent *agent_new(const AgentSettings *settings, Host *host, Millis now) {
    Agent *agent = g_new(Agent, 1);
    *agent = (Agent){
        .settings = settings,
        .lease = ASSUMED_LEASE_MS,
        .leases_lapse = NEVER,
        .give_up_at = now + MIN(PATIENCE_AT_FIRST_MS, MAX(settings->idle_exit, ASSUMED_LEASE_MS)),
        .busy_at = NEVER,
        .leave_by = NEVER,
        .work_remains = true,
    };
    dispatcher_init(&agent->dispatcher, host, settings->id, settings->name, settings->slots);
    return agent;
}

void agent_free(Agent *agent) {
    if (!agent)
        return;
    dispatcher_clear(&agent->dispatcher);
    g_free(agent->reason);
    g_free(agent);
}

/* ---- Stopping ---- */

static void stop(Agent *agent, WorkerEnd end, const char *reason) {
    if (agent->done)
        return;
    agent->done = true;
    agent->end = end;
    agent->reason = g_strdup(reason);
}

static bool is_leaving(const Agent *agent) {
    return agent->leave_by != NEVER;
}

static void begin_leaving(Agent *agent, Millis now) {
    agent->leave_by = MIN(agent->leave_by, now + DRAIN_MS);
    dispatcher_abandon_all(&agent->dispatcher);
    agent->dispatcher.has_news = true;
}

static void finish_leaving(Agent *agent) {
    stop(agent, agent->told_to_stop && agent->work_remains ? WORKER_LEFT_WORK : WORKER_DONE, NULL);
}

void agent_drain(Agent *agent, Millis now) {
    agent->told_to_stop = true;
    begin_leaving(agent, now);
}

bool agent_is_done(const Agent *agent, WorkerEnd *end, const char **reason) {
    *end = agent->end;
    *reason = agent->reason;
    return agent->done;
}

/* ---- Polling ---- */

static uint32_t idle_slots(const Agent *agent) {
    return agent->settings->slots - leases_busy_slots(&agent->dispatcher.leases);
}

static Demand demand(const Agent *agent) {
    if (is_leaving(agent))
        return DEMAND_NONE;
    if (idle_slots(agent) > 0)
        return DEMAND_NOW;
    bool low = agent->dispatcher.leases.by_state[TASK_UNSTARTED].length < agent->settings->slots;
    return low ? DEMAND_SOON : DEMAND_NONE;
}

static bool is_ready_for_farewell(const Agent *agent) {
    const Leases *leases = &agent->dispatcher.leases;
    return is_leaving(agent) && leases->all.length == leases->by_state[TASK_ABANDONED].length;
}

/* A new poll voids the grant that may be on its way, so one that waits is replaced only if it says
 * too little. Otherwise quick tests could keep a worker from ever getting more. */
static bool should_poll(const Agent *agent, Millis now) {
    if (now < agent->next_poll)
        return false;
    return !agent->poll_tag || agent->dispatcher.has_news || demand(agent) > agent->polled_demand ||
           is_ready_for_farewell(agent) > agent->polled_farewell;
}

static void send_poll(Agent *agent, Millis now) {
    Sender *sender = &agent->dispatcher.sender;
    agent->poll_tag = ++sender->last_tag;
    agent->polled_at = now;
    agent->polled_demand = demand(agent);
    agent->polled_farewell = is_ready_for_farewell(agent);

    Poll *poll = MESSAGE_NEW(poll);
    poll->sequence = agent->poll_tag;
    poll->name = g_strdup(agent->settings->name);
    poll->platform = g_strdup(agent->settings->platform);
    poll->slots = agent->settings->slots;
    poll->idle_slots = idle_slots(agent);
    poll->running_low = agent->polled_demand != DEMAND_NONE;
    poll->leaving = is_leaving(agent);
    bool first = agent->busy_at == NEVER;
    poll->wait_ms = first || agent->polled_farewell ? 0 : (uint32_t)agent->lease / POLLS_PER_LEASE;
    dispatcher_describe(&agent->dispatcher, poll);
    g_autoptr(Request) request = request_new(poll);
    request->worker = agent->settings->id;
    sender->host->send(sender->host, agent->poll_tag, request, agent->lease / 3);
}

static void hear_grant(Agent *agent, const Grant *grant, Millis now) {
    agent->lease = grant->lease_ms;
    /* The coordinator counts from when it heard the poll, which is no earlier. */
    agent->leases_lapse = agent->polled_at + agent->lease - (agent->lease / 10);
    agent->give_up_at =
        grant->single_job ? now + MAX(PATIENCE_WITH_SINGLE_JOB_MS, agent->lease) : NEVER;
    agent->busy_at = MIN(agent->busy_at, now);
    agent->work_remains = grant->work_remains;
    agent->tests_coming = grant->tests_coming;
    dispatcher_accept(&agent->dispatcher, grant, now);
    if (is_leaving(agent))
        dispatcher_abandon_all(&agent->dispatcher);
    if (grant->dismissed)
        stop(agent, WORKER_DONE, NULL);
    else if (agent->polled_farewell)
        finish_leaving(agent);
}

void agent_hear_reply(Agent *agent, uint64_t tag, const Reply *reply, Millis now) {
    const Refusal *refusal =
        reply && reply->body_case == REPLY__BODY_REFUSAL ? reply->refusal : NULL;
    if (refusal && (refusal->kind == REFUSAL_KIND__DENIED ||
                    (refusal->kind == REFUSAL_KIND__BAD_REQUEST && tag == agent->poll_tag))) {
        g_autofree char *reason = g_strconcat("the coordinator refused: ", refusal->message, NULL);
        stop(agent, WORKER_TURNED_AWAY, reason);
    } else if (tag != agent->poll_tag) {
        dispatcher_hear_reply(&agent->dispatcher, tag, reply, now);
    } else if (reply && reply->body_case == REPLY__BODY_GRANT) {
        agent->poll_tag = 0;
        hear_grant(agent, reply->grant, now);
    } else {
        agent->poll_tag = 0;
        agent->tests_coming = false;
        agent->next_poll = now + PAUSE_AFTER_FAILURE_MS;
        if (!reply && agent->polled_at >= agent->give_up_at)
            stop(agent, WORKER_TURNED_AWAY, "giving up: the coordinator does not answer");
    }
}

/* ---- The passing of time ---- */

static void let_leases_lapse(Agent *agent, Millis now) {
    if (now < agent->leases_lapse)
        return;
    agent->leases_lapse = NEVER;
    if (agent->dispatcher.leases.all.length > 0)
        log_warning("leases-lapsed", "tests", LOG_NUMBER(agent->dispatcher.leases.all.length));
    dispatcher_abandon_all(&agent->dispatcher);
}

static void consider_stopping(Agent *agent, Millis now) {
    if (agent->dispatcher.leases.all.length > 0 || agent->tests_coming)
        agent->busy_at = now;
    if (now >= agent->leave_by) {
        finish_leaving(agent);
    } else if (!is_leaving(agent) && agent->busy_at != NEVER &&
               now - agent->busy_at > agent->settings->idle_exit) {
        log_info("idle-exit");
        begin_leaving(agent, now);
    }
}

void agent_advance(Agent *agent, Millis now) {
    let_leases_lapse(agent, now);
    consider_stopping(agent, now);
    if (agent->done)
        return;
    dispatcher_advance(&agent->dispatcher, now);
    if (should_poll(agent, now))
        send_poll(agent, now);
}

void agent_hear_report(Agent *agent, uint64_t job, Report *report, Millis now) {
    let_leases_lapse(agent, now);
    dispatcher_hear_report(&agent->dispatcher, job, report, now);
}

void agent_hear_executor_end(Agent *agent, uint64_t job, const char *how) {
    dispatcher_hear_executor_end(&agent->dispatcher, job, how);
}

void agent_hear_audit(Agent *agent, uint64_t tag, AuditReference *reference) {
    dispatcher_hear_audit(&agent->dispatcher, tag, reference);
}
