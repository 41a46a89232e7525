/* Follows each loading of a module in each process of one attempt, so that it is counted once or
 * named. */
#pragma once

#include "worker/capture/journal.h"
#include "worker/capture/spool_reader.h"

typedef struct Lives Lives;

Lives *lives_new(Intake *intake); /* borrows intake */
void lives_free(Lives *lives);

/* Takes any entry but ENTRY_LAUNCHED. */
void lives_hear(Lives *lives, const Entry *entry);

/* Forgets the lives so far. One that goes on to write is counted all the same. */
void lives_forget(Lives *lives);

/* Call when every process has ended. Counts what was held back, and names those that never wrote.
 */
void lives_settle(Lives *lives);
