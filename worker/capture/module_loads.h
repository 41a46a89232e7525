/* Follows each loading of a module in each process of one attempt, so that it is counted once or
 * named. */
#pragma once

#include "worker/capture/journal.h"
#include "worker/capture/spool_reader.h"

typedef struct ModuleLoads ModuleLoads;

ModuleLoads *module_loads_new(SpoolReader *reader); /* borrows reader */
void module_loads_free(ModuleLoads *loads);

/* Takes any entry but ENTRY_LAUNCHED. */
void module_loads_hear(ModuleLoads *loads, const Entry *entry);

/* A process could not write the counts of a load. `cause` is an errno. */
void module_loads_hear_loss(ModuleLoads *loads, uint64_t load, uint32_t pid, const char *path,
                            int cause);

/* Forgets the loads so far. One that goes on to write is counted all the same. */
void module_loads_forget(ModuleLoads *loads);

/* Does what module_loads_settle does, for the processes that have ended, and forgets them. */
void module_loads_retire(ModuleLoads *loads, const Census *census);

/* Call when all processes have ended. Counts what was held back, and names who never wrote. */
void module_loads_settle(ModuleLoads *loads);
