/* A closed job on its way to being finished: what is known of it, and the files written so far. */
#pragma once

#include "coordinator/core/job.h"
#include "coverage/bundle/bundle.h"
#include "shared/job/outputs.h"
#include "shared/os/files.h"

typedef struct {
    const Job *job;
    Store *store; /* a connection of this thread's own */
    const char *folder;
    bool durable;
    GPtrArray *modules;  /* of ModuleTotal: those that count, by path */
    GPtrArray *problems; /* every one of the job's */
    bool has_profile;
    bool audited;   /* and no difference was found */
    Bundle *bundle; /* of a durable job, if it has one */
    JobStatus *status;
} Finishing;

AtomicFile *finishing_open_artifact(const Finishing *finishing, const char *name, GError **error);

/* Also lists it in the status, with its hash if it is to be kept. */
bool finishing_commit_artifact(Finishing *finishing, AtomicFile *file, const char *name,
                               GError **error);

bool finishing_wants(const Finishing *finishing, OutputKind kind);
