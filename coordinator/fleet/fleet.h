/* Keeps as many workers in Slurm's queue as the waiting tests can use. They leave by themselves
 * when idle. Slurm's queue is the only record of them, so a restarted coordinator finds its own
 * there by their name. Main thread only, and it never waits for Slurm. */
#pragma once

#include "coordinator/core/coordinator.h"

#define FLEET_WORKER_PREFIX "slurm-"

typedef struct {
    unsigned most_workers; /* pending ones included */
    unsigned slots;        /* of each */
    Millis idle;           /* after which one leaves */
    const char *program;   /* covfarm on the nodes; NULL for the path of this one */
    char **options;        /* for sbatch, over our own; may be NULL */
} FleetSettings;

typedef struct Fleet Fleet;

/* Borrows the settings and the coordinator, and lasts as long as the process. */
Fleet *fleet_new(const FleetSettings *settings, const char *state, Coordinator *coordinator,
                 GError **error);

/* Call it a few times a second, after a settle. */
void fleet_review(Fleet *fleet);
