/* Who holds what: the open jobs, the workers and the leases between them. Every change is made here
 * and in the store's open transaction together, and nobody hears of it before the commit. If the
 * commit fails, the farm is thrown away and loaded again. No I/O beyond the store; one thread. */
#pragma once

#include "coordinator/core/health.h"
#include "coordinator/core/test_queue.h"
#include "coordinator/store/history.h"

typedef struct Call Call; /* a request that coordinator.c has yet to answer */
typedef struct Farm Farm;

typedef struct {
    Millis lease;
    Millis patience;          /* with a job that none of the workers can serve */
    bool second_opinions;     /* whether workers differ enough for one alone to be sick */
    bool single_job;          /* it belongs to a `covfarm run` */
    bool keeps_bundles;       /* of every job */
    bool no_sources;          /* in those bundles */
    const char *fleet_prefix; /* of the names of the workers that it starts itself; NULL if none */
} FarmPolicy;

typedef struct {
    uint64_t id;
    Poll *poll; /* its latest; just its name if it is known only from its leases */
    Millis heard;
    GQueue leases;
    Call *waiting; /* its poll, until that is answered */
    bool has_news; /* the poll should be answered even without work */
} Worker;

/* A job, with what it takes to hand it out. */
typedef struct {
    Job *job;
    TestQueue queue;
    TestQueue suspects; /* tests whose workers keep dying */
    GQueue leases;
    uint8_t listing_strikes;
    uint32_t running;
    Millis served;           /* the work handed out, to take turns by */
    Millis unservable_since; /* NEVER while some worker can serve it */
    Health *health;
    char *obstacle; /* why its results cannot be written just now, or NULL */
} Assignment;

typedef struct {
    uint64_t id;
    Assignment *assignment;
    Worker *worker;
    GArray *tests;  /* of uint32_t, as granted; none means the listing */
    uint32_t held;  /* how many of them are still under this lease */
    Millis granted; /* or when the coordinator last started */
    uint32_t unstarted;
    uint32_t running;
    uint32_t recall; /* how many the worker is being asked to give back */
    bool recall_sent;
    bool suspect; /* its test is from the suspects */
    GList in_assignment;
    GList in_worker;
} Lease;

struct Farm {
    const FarmPolicy *policy;
    Store *store;
    History *history;
    Millis now;
    GPtrArray *assignments; /* oldest first, closed ones too until they are finished */
    GHashTable *assignments_by_id;
    GPtrArray *workers;
    GHashTable *workers_by_id;
    GHashTable *leases_by_id;
    GHashTable *uploads; /* module id to what coordinator/core/modules.h knows of its upload */
    char *absence;       /* why no worker is connected, or NULL */
    uint32_t slots;
    bool has_closed_a_job;
};

/* Borrows its arguments. Leases start afresh. The store's next commit tells whether it worked. */
Farm *farm_load(const FarmPolicy *policy, Store *store, History *history, Millis now);
void farm_free(Farm *farm); /* accepts NULL */

/* ---- Jobs ---- */

Assignment *farm_add_job(Farm *farm, Job *job); /* takes the reference over */
Assignment *farm_find_job(const Farm *farm, uint64_t id);
Assignment *farm_find_open_job(const Farm *farm, uint64_t id);
bool farm_has_open_jobs(const Farm *farm);

/* What to start workers for: the unfinished tests, or 1 for the listing. A job that every worker
 * has turned down gets no more of the same kind, or its patience would start over with each. */
uint64_t farm_demand_of(const Assignment *assignment);

/* Takes the listing, whose lease then ends. */
void farm_start_job(Farm *farm, Assignment *assignment, const Listing *listing);

/* Takes no more results for the job, and ends its leases. It then waits to be reduced. */
void farm_close_job_early(Farm *farm, Assignment *assignment, JobOutcome outcome,
                          const char *format, ...) G_GNUC_PRINTF(4, 5);
void farm_close_job_if_complete(Farm *farm, Assignment *assignment);
void farm_finish_job(Farm *farm, Assignment *assignment, const JobStatus *status);

/* ---- Workers ---- */

Worker *farm_find_worker(const Farm *farm, uint64_t id);
Worker *farm_add_worker(Farm *farm, uint64_t id);

/* Ends its leases; if it was `lost`, their tests get a strike. Its poll must have been answered. */
void farm_remove_worker(Farm *farm, Worker *worker, bool lost);

/* ---- Leases ---- */

Lease *farm_find_lease(const Farm *farm, uint64_t id);
Lease *farm_grant_lease(Farm *farm, Assignment *assignment, Worker *worker, GArray *tests);
bool lease_holds(const Lease *lease, uint32_t test);
void lease_set_running(Lease *lease, uint32_t running);

/* Queues a test again, if the lease still holds it. A `strike` says that it may have killed its
 * worker; after a few it is given up. Call farm_tidy_lease afterwards. */
void farm_release_test(Farm *farm, Lease *lease, uint32_t test, bool strike);

/* Ends a lease of tests if it holds none any more. */
void farm_tidy_lease(Farm *farm, Lease *lease);

/* Queues again whatever it still holds. */
void farm_end_lease(Farm *farm, Lease *lease, bool strike);
