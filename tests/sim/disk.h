/* The coordinator's disk: a file system in memory under the real SQLite. Each SQL statement, write
 * and sync is a step at which a fault can strike. There is one, since SQLite's default is global.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define DISK_STORE_PATH "state.db"

typedef enum {
    FAULT_NONE,
    FAULT_KILL,      /* the process dies; what it wrote stays */
    FAULT_POWER_CUT, /* each write since the last sync may be lost too */
    FAULT_ERROR,     /* this one step fails, and the process lives */
} Fault;

typedef struct {
    uint64_t steps;
    uint64_t fault_step;
    Fault fault;
    bool dead; /* the process is: nothing that it does has any effect */
    bool full;
    bool ignores_syncs;
} Disk;

/* Gives the disk a new, empty store and no faults. */
Disk *disk_format(void);

/* Counts a step. Returns whether it takes effect. */
bool disk_step(void);

/* Call it once the dead process has closed its store. */
void disk_revive(GRand *chance);
