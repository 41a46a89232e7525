/* Finishes closed jobs on other threads, so that the coordinator goes on serving meanwhile. Used
 * from the default main context, where `finished` runs too. It lasts as long as the process. */
#pragma once

#include "coordinator/core/coordinator.h"

typedef struct Reducer Reducer;

typedef struct {
    Coordinator *coordinator;
    const char *state;      /* the folder */
    const char *store_path; /* each job is read through a connection of its own */
    bool durable;           /* if so, a job whose files cannot be written waits until they can */
    void (*finished)(void *context); /* after coordinator_finish_job */
    void *context;
} ReducerOwner;

Reducer *reducer_new(ReducerOwner owner); /* borrows the members */

/* Starts on the jobs that have closed. Call it after each coordinator_settle. */
void reducer_review(Reducer *reducer);

/* Unpacks the names of new modules while their jobs still run. Call it now and then. */
void reducer_prepare(Reducer *reducer);
