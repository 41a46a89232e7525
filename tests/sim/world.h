/* A whole farm in one thread: the real coordinator on the real SQLite, the real worker agents, and
 * between them a clock, a network, a disk and test processes that are made up from one seed. */
#pragma once

#include "coordinator/core/coordinator.h"
#include "tests/sim/scenario.h"
#include "worker/core/agent.h"

#define SIM_PROGRAM "/program"
#define SIM_BUILD "b1"

typedef struct World World;
typedef struct Machine Machine;
typedef struct Event Event;

typedef void EventHandler(World *world, const Event *event);

struct Event {
    Millis at;
    uint64_t order;
    EventHandler *handle;
    Machine *machine; /* that it is from or for; NULL for the client */
    uint64_t process; /* the worker or executor there, which may have ended since */
    uint64_t tag;
    GBytes *message; /* owned; may be NULL */
    Millis sent;
};

typedef struct {
    Millis duration;
    Verdict verdict;       /* on a healthy machine */
    bool expected_to_fail; /* so it passes on a sick machine too */
    bool kills_worker;
    bool large_delta;

    unsigned attempts;
    uint64_t lease; /* the latest that was granted for it */
    bool acknowledged;
    bool may_be_taken_back; /* what was acknowledged is a failure */
    Verdict final_verdict;
} SimTest;

/* Test i adds 1 to counter i of each module, and touches no other. */
typedef struct {
    SimTest *tests;
    uint64_t job;  /* 0 until it is known to be stored */
    bool accepted; /* the client has heard so */
    bool verified;
    Millis submitted;
    Millis closed;
} Suite;

struct Machine {
    Host host; /* first, so that a Host is a Machine */
    World *world;
    AgentSettings settings;
    Agent *agent;         /* NULL while it is down */
    GPtrArray *executors; /* as machine.c has them */
    Millis clock_offset;
    Millis down_until;
    Millis paused_until;
    Millis cut_off_until;
    GQueue backlog; /* the events that came while it was paused */
    Ailment ailment;
    bool spool_full;
    bool has_faulted;
    bool holds_deltas; /* its deltas get no further than `held_delta` */
    Event held_delta;  /* the first of them */
};

/* The coordinator's host. */
typedef struct {
    Disk *disk;
    Store *store;
    History *history;
    Coordinator *coordinator; /* NULL while it is down */
    Millis down_until;
    Millis full_until;
    bool will_settle;
} Site;

typedef struct {
    uint64_t mishaps[MISHAPS];
    uint64_t tests;
    uint64_t attempts;
    uint64_t reused; /* of those attempts */
    uint64_t deltas_repeated;
    uint64_t deltas_refused;
    uint64_t failures_taken_back;
    uint64_t checkpoints; /* that replaced stored deltas */
} Tally;

struct World {
    Scenario scenario;
    GRand *chance;
    Millis now;
    GSequence *events;
    uint64_t last_id; /* of events and processes */
    Millis calm_at;
    Millis void_before; /* messages that were sent earlier never arrive */
    Module *modules[2];
    Suite suites[MOST_SUITES];
    Machine machines[MOST_MACHINES];
    Site site;
    GHashTable *granted_leases;
    bool has_lost_blocks; /* a worker was asked for one that had gone with its executor */

    bool tracing;
    uint64_t fingerprint; /* of every message that has arrived, and when */
    Tally tally;
    char *violation; /* the first promise that was broken */
};

World *world_new(Scenario scenario);
void world_free(World *world);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(World, world_free)

/* Handles the next event. Returns false once a promise is broken, or the farm has had ample time.
 */
bool world_step(World *world);

/* Runs until every job is finished and verified, and the workers have let go of it. */
bool world_finish(World *world);

void world_schedule(World *world, Millis delay, Event event);
void event_free(void *event);
Event *event_copy(const Event *event);

int64_t world_roll(World *world, int64_t least, int64_t most);

/* Whether a mishap happens to this message. */
bool world_strikes(World *world, Mishap mishap);

void world_violate(World *world, const char *format, ...) G_GNUC_PRINTF(2, 3);
void world_trace(const World *world, const char *format, ...) G_GNUC_PRINTF(2, 3);

Suite *world_suite(World *world, const JobSpec *spec);
