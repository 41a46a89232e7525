/* Keeps a worker's slots busy with the tasks of its leases: one executor and one outbox for each
 * job. No I/O; one thread. */
#pragma once

#include "worker/core/outbox.h"

typedef struct {
    Sender sender;
    Leases leases;
    uint32_t slots;
    GPtrArray *jobs;
    Millis advanced_at;
    bool has_news; /* something has been given back, which should not wait for the next poll */
} Dispatcher;

void dispatcher_init(Dispatcher *dispatcher, Host *host, uint64_t worker, const char *name,
                     uint32_t slots);
void dispatcher_clear(Dispatcher *dispatcher); /* closes the executors */

/* Takes on the grant's jobs and shards, and gives up what it ends, revokes or recalls. */
void dispatcher_accept(Dispatcher *dispatcher, const Grant *grant, Millis now);

/* Kills what is running and gives back what is not finished. */
void dispatcher_abandon_all(Dispatcher *dispatcher);

/* Starts tasks and sends deltas. */
void dispatcher_advance(Dispatcher *dispatcher, Millis now);

/* As in worker/core/agent.h. */
void dispatcher_hear_report(Dispatcher *dispatcher, uint64_t job, Report *report, Millis now);
void dispatcher_hear_executor_end(Dispatcher *dispatcher, uint64_t job, const char *how);
void dispatcher_hear_reply(Dispatcher *dispatcher, uint64_t tag, const Reply *reply, Millis now);
void dispatcher_hear_audit(Dispatcher *dispatcher, uint64_t tag, AuditReference *reference);

/* Adds the holdings, the open jobs and those that this machine cannot serve. */
void dispatcher_describe(Dispatcher *dispatcher, Poll *poll);
