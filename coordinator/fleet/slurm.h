/* What covfarm says to the commands of Slurm. Each request calls its handler once, as a tool does,
 * but at once if it cannot be made. */
#pragma once

#include "coordinator/fleet/fleet.h"
#include "coordinator/fleet/tool.h"

typedef struct {
    const FleetSettings *settings;
    char *job_name; /* this farm's alone, and the same after a restart */
    char *program;
    char *access_path;
    GStrv env; /* for all three commands */
} Slurm;

/* One of this farm's jobs in the queue. */
typedef struct {
    uint64_t id;
    bool pending;
    char reason[64]; /* why it is pending */
} SlurmJob;

bool slurm_init(Slurm *slurm, const FleetSettings *settings, const char *state, GError **error);

/* Lists the jobs that are not ending. slurm_parse_list makes an array of SlurmJob of the output. */
void slurm_list(const Slurm *slurm, ToolHandler *handle, void *context);
GArray *slurm_parse_list(const char *output);

/* Queues one worker. slurm_parse_id finds its job in the output, or gives 0. */
void slurm_submit(const Slurm *slurm, ToolHandler *handle, void *context);
uint64_t slurm_parse_id(const char *output);

/* Takes back every job that has not started. */
void slurm_cancel_pending(const Slurm *slurm, ToolHandler *handle, void *context);

/* The job in which a worker runs, by the name that slurm_submit gave it; 0 for any other worker. */
uint64_t slurm_job_of_worker(const char *name);
