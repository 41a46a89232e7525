/* A worker without its sockets and processes: it polls for work, keeps its leases, and knows when
 * to stop. It is handed the clock and acts only through its host, so the simulation drives exactly
 * what a real worker does. One thread. */
#pragma once

#include "shared/base/error.h"
#include "worker/core/host.h"

typedef struct {
    uint64_t id; /* random: no other worker process may ever have it */
    const char *name;
    const char *platform;
    uint32_t slots;
    Millis idle_exit; /* NEVER to stay */
} AgentSettings;

typedef enum {
    WORKER_DONE,        /* it was idle or dismissed, or was told to stop when no work remained */
    WORKER_LEFT_WORK,   /* it was told to stop while work remained */
    WORKER_HURRIED,     /* it was told to stop a second time, and the process should end at once */
    WORKER_TURNED_AWAY, /* the coordinator refused it, or never answered */
} WorkerEnd;

typedef struct Agent Agent;

Agent *agent_new(const AgentSettings *settings, Host *host, Millis now); /* borrows both */
void agent_free(Agent *agent); /* closes its executors; accepts NULL */

/* Acts on what it has heard. Call it after each function below, and twenty times a second. */
void agent_advance(Agent *agent, Millis now);

/* `reply` is borrowed, and NULL if none came. Repeated and stale replies do no harm. */
void agent_hear_reply(Agent *agent, uint64_t tag, const Reply *reply, Millis now);

/* It may take parts out of the report. */
void agent_hear_report(Agent *agent, uint64_t job, Report *report, Millis now);

/* For an executor that ended unasked. `how` is like "was killed by signal 9". */
void agent_hear_executor_end(Agent *agent, uint64_t job, const char *how);

void agent_hear_audit(Agent *agent, uint64_t tag, AuditReference *reference); /* takes it over */

/* Takes no more work, sends what is finished and gives back the rest, within four seconds. */
void agent_drain(Agent *agent, Millis now);

/* Whether it is over; then `end` says how, and `reason` is NULL or what went wrong. */
bool agent_is_done(const Agent *agent, WorkerEnd *end, const char **reason);
