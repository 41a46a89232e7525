/* The coordinator without its sockets: requests go in, and replies come out once whatever they
 * promise is committed. Any number of requests share one commit. It is handed the clock and touches
 * nothing but its store, so the simulation drives exactly what the server does. One thread. */
#pragma once

#include "coordinator/core/farm.h"

typedef struct Coordinator Coordinator;

/* Called exactly once for each request, from coordinator_settle or coordinator_free, with the
 * `sender` that came with it. The reply is borrowed. It must not call back into the coordinator. */
typedef void ReplyHandler(void *sender, const Reply *reply);

/* Since the process started. */
typedef struct {
    uint64_t deltas_accepted; /* repeats included */
    uint64_t deltas_refused;
    uint64_t delta_bytes;
    uint64_t workers_lost;
    uint64_t jobs_finished;
    uint64_t store_failures;
} CoordinatorCounters;

/* Resumes whatever the store holds. Borrows the store and the history, which may be NULL. */
Coordinator *coordinator_new(FarmPolicy policy, Store *store, History *history, ReplyHandler *reply,
                             Millis now, GError **error);
void coordinator_free(Coordinator *coordinator); /* accepts NULL; commits nothing */

/* Takes over a request whose sender is allowed to make it. */
void coordinator_receive(Coordinator *coordinator, Request *request, void *sender, Millis now);

/* For a worker that is known to be dead, so that its leases need not run out. */
void coordinator_lose_worker(Coordinator *coordinator, uint64_t worker);

/* Hands out work, commits and replies. Call it after each batch of requests, and ten times a
 * second. */
void coordinator_settle(Coordinator *coordinator, Millis now);

/* What is committed, between a settle and the next change. NULL while the store cannot be read. A
 * job in it that is closed waits for its owner to reduce it and to call coordinator_finish_job. */
const Farm *coordinator_farm(const Coordinator *coordinator);
void coordinator_finish_job(Coordinator *coordinator, const JobStatus *status);

/* Tells those who wait for a closed job why it cannot be finished yet. */
void coordinator_hold_job(Coordinator *coordinator, uint64_t job, const char *obstacle);

/* Tells those who wait why no worker is connected. NULL if that is not known. */
void coordinator_explain_absence(Coordinator *coordinator, const char *reason);

/* Why the latest commit failed, or NULL if writing has worked since. */
const char *coordinator_trouble(const Coordinator *coordinator);
const CoordinatorCounters *coordinator_counters(const Coordinator *coordinator);
