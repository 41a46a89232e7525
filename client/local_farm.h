/* The coordinator and the workers of one `covfarm run`: processes of their own, around a private
 * folder. They end, and the folder goes, even if this process is killed. */
#pragma once

#include "client/client.h"

typedef struct {
    int workers;
    int slots;         /* of each; 0 shares out the CPUs */
    const char *spool; /* this and the next three may be NULL */
    const char *listen;
    const char *advertise;
    const char *access_out;
    bool verbose;
} LocalFarmSettings;

typedef struct LocalFarm LocalFarm;

/* Borrows the settings. From now on a stop signal cancels the job, once the workers have sent what
 * is finished, and a worker that dies is replaced. There is one farm in a process's life. */
LocalFarm *local_farm_start(const LocalFarmSettings *settings, GError **error);

Client *local_farm_client(const LocalFarm *farm);
const char *local_farm_state(const LocalFarm *farm);
bool local_farm_was_interrupted(const LocalFarm *farm);

/* Waits for its processes to end, and frees it. Accepts NULL. */
void local_farm_stop(LocalFarm *farm);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LocalFarm, local_farm_stop)
