/* Gets one job's listing and deltas to the coordinator, one request at a time, with the modules,
 * mappings and sources that it asks for. A pending request's results never change, so sending it
 * again is safe. No I/O; one thread. */
#pragma once

#include "worker/core/premerge.h"

/* What a worker's outboxes share. */
typedef struct {
    Host *host;
    Leases *leases; /* a task leaves them when its pending request is settled */
    uint64_t worker;
    const char *worker_name;
    uint64_t last_tag;
} Sender;

typedef struct Outbox Outbox;

Outbox *outbox_new(Sender *sender, uint64_t job);
void outbox_free(Outbox *outbox); /* accepts NULL; drops what it holds */

void outbox_add_listing(Outbox *outbox, const Task *task, const Listing *listing);

/* As premerge_add. */
bool outbox_add_result(Outbox *outbox, const Task *task, Finished *finished, Millis now,
                       GError **error);

/* The lease has ended, so its results will be refused: keeps later ones out of their delta. */
void outbox_cut_off(Outbox *outbox, uint64_t lease);

/* Sends whatever is due; with `hurry`, everything is. Fails if a pending request can never be
 * delivered. */
bool outbox_advance(Outbox *outbox, bool hurry, Millis now, GError **error);

/* Whether it waits for the reply or the audit with this tag. */
bool outbox_awaits(const Outbox *outbox, uint64_t tag);

/* `reply` is NULL if none came. Fails if the pending request can never be delivered. */
bool outbox_hear_reply(Outbox *outbox, const Reply *reply, Millis now, GError **error);
void outbox_hear_audit(Outbox *outbox, AuditReference *reference); /* takes it over */

bool outbox_is_empty(const Outbox *outbox);
