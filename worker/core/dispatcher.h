/* Keeps a worker's slots busy with the tasks of its leases: one executor and one outbox for each
 * job. No I/O; one thread. */
#pragma once

#include "worker/core/outbox.h"

typedef struct {
    Courier courier;
    Leases leases;
    uint32_t slots;
    GPtrArray *jobs;
    bool has_news; /* something has been given back, which should not wait for the next poll */
} Workshop;

void workshop_init(Workshop *workshop, Host *host, uint64_t worker, const char *name,
                   uint32_t slots);
void workshop_clear(Workshop *workshop); /* closes the executors */

/* Takes on the grant's jobs and shards, and gives up what it ends, revokes or recalls. */
void workshop_accept(Workshop *workshop, const Grant *grant, Millis now);

/* Kills what is running and gives back what is not finished. */
void workshop_abandon_all(Workshop *workshop);

/* Starts tasks and sends deltas. */
void workshop_advance(Workshop *workshop, Millis now);

/* As in worker/core/agent.h. */
void workshop_hear_report(Workshop *workshop, uint64_t job, Report *report, Millis now);
void workshop_hear_executor_end(Workshop *workshop, uint64_t job, const char *how);
void workshop_hear_reply(Workshop *workshop, uint64_t tag, const Reply *reply, Millis now);
void workshop_hear_audit(Workshop *workshop, uint64_t tag, AuditReference *reference);

/* Adds the holdings, the open jobs and those that this machine cannot serve. */
void workshop_describe(Workshop *workshop, Poll *poll);
