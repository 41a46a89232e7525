/* The trace of the attempt that this process belongs to, seen from inside the process. All of the
 * library may run in a signal handler or in a child of vfork, and before its own constructors. */
#pragma once

#include "worker/capture/preload/system.h"
#include "worker/capture/trace/text.h"

typedef struct {
    TraceKind kind;
    TraceOutcome outcome;
    uint64_t inode;
    uint64_t status;
} Event;

/* NULL if this process is not traced. Keeps errno, as do the others. */
TraceLog *log_current(void);

void log_append(Event event, const char *text);

/* Says why the test cannot be reused, in words that complete "they ran because". */
void log_obstacle(const char *reason);

/* Likewise, and from then on the library makes no system call. */
void log_give_up(const char *reason);

/* Whether a path lies in the attempt's spool. */
bool log_spool_holds(const char *path);

/* Call once, before the process's libraries are noted. */
void log_judge_profile_file(const char *profile_file);
