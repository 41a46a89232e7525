/* The programs that one attempt has started. The capture library cannot enter a static or 32-bit
 * program, or one that has lost its environment; knowing of its launch tells whose raw file turns
 * up, who wrote none, and where to look for a stray one. */
#pragma once

#include "worker/capture/census.h"
#include "worker/capture/journal.h"
#include "worker/capture/programs.h"
#include "worker/capture/strays.h"

typedef struct Launches Launches;

Launches *launches_new(Programs *programs, const Settings *settings); /* borrows both */
void launches_free(Launches *launches);

typedef struct {
    uint32_t pid;
    const char *name; /* the program's path, which may start from `folder` */
    const char *folder;
    LaunchKind kind;
    int64_t made_ns; /* of the program's file; 0 to look now, and pass over a missing file */
    bool by_exec;    /* the process itself has said so, before the program started */
} LaunchReport;

void launches_add(Launches *launches, const LaunchReport *report);

/* Takes every entry of the journal. */
void launches_hear(Launches *launches, const Entry *entry);

/* Notes that a process has written a raw file. Returns what it last started, or NULL; borrowed. */
const Launchable *launches_hear_raw_file(Launches *launches, uint32_t pid);

/* Notes the module of a raw file for which that returned NULL. */
void launches_hear_raw_module(Launches *launches, const char *path);

/* The paths of the programs so far; borrowed. */
const GPtrArray *launches_paths(const Launches *launches);

/* Call when every process has ended. Names what is missing or has strayed since a moment. */
void launches_settle(Launches *launches, Strays *strays, int64_t since_ns, Tally *tally);

/* Does the same for the processes that have ended, and forgets them. A launch in a sandbox is kept,
 * since its process id may be wrong. */
void launches_retire(Launches *launches, Census *census, Strays *strays, int64_t since_ns,
                     Tally *tally);
