/* The workers that vanished while they held some of a job's work. The record goes with the job. */
#pragma once

#include "coordinator/store/store.h"

typedef struct {
    const char *name;
    Millis time;    /* at which the coordinator gave it up */
    uint32_t tests; /* that it held; 0 if it was listing the suite */
} LostWorker;

/* Adds to the tests of a record that has the same job, name and time. */
void lost_workers_add(Store *store, uint64_t job, const LostWorker *worker);

typedef void LostWorkerVisitor(const LostWorker *worker, void *context);
void lost_workers_each(Store *store, uint64_t job, LostWorkerVisitor *visit, void *context);
