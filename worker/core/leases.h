/* The tests that a worker holds under its leases, from their grant until the coordinator has their
 * results. A few thousand at most. No I/O; one thread. */
#pragma once

#include "proto/wire.h"
#include "shared/base/clock.h"

#include <stdbool.h>

typedef enum {
    TASK_UNSTARTED,
    TASK_RUNNING,
    TASK_ABANDONED, /* given back, but it takes up a slot until it has been killed */
    TASK_FINISHED,  /* its result is on the way */
    TASK_CRASHED,   /* its executor died, and the coordinator has yet to hear of it */
    TASK_STATES,
} TaskState;

typedef struct {
    uint64_t ticket;
    uint64_t job;
    uint64_t lease;
    TestCase *test; /* NULL means: list the suite */
    bool urgent;
    bool described; /* in its present state, by the latest poll */
    TaskState state;
    Millis started;
    GList in_all;
    GList in_state;
} Task;

typedef struct {
    GQueue all; /* in the order of their grant */
    GQueue by_state[TASK_STATES];
    GHashTable *by_ticket;
    uint64_t last_ticket;
} Leases;

void leases_init(Leases *leases);
void leases_clear(Leases *leases);

/* Copies the tests, as unstarted tasks. A shard without any is the task of listing. */
void leases_add(Leases *leases, const Shard *shard);
Task *leases_find(const Leases *leases, uint64_t ticket); /* NULL once it is removed */
void leases_set_state(Leases *leases, Task *task, TaskState state);

/* The next poll gives it back, unless the coordinator has its result. Accepts NULL. */
void leases_remove(Leases *leases, Task *task);

/* Gives back unstarted tests, the longest first. */
void leases_recall(Leases *leases, const Recall *recall);

uint32_t leases_busy_slots(const Leases *leases);

/* Whether a task of the job is running or waiting to. */
bool leases_have_work_of(const Leases *leases, uint64_t job);

/* Adds the holdings, and marks their tasks as described. */
void leases_describe(Leases *leases, Poll *poll);

/* The coordinator has answered the poll that was described last. */
void leases_forget_reported_crashes(Leases *leases);
