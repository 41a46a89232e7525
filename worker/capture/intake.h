/* What the readers of one attempt's spool work with. */
#pragma once

#include "worker/capture/audit.h"
#include "worker/capture/depot.h"
#include "worker/capture/tally.h"

typedef struct {
    /* The job's. */
    const Settings *settings;
    Depot *depot;
    Catalog *catalog;

    char *folder;
    Tally *tally;
    Audit *audit;        /* NULL without --audit */
    GPtrArray *suspects; /* the paths of the instrumented programs that may write raw files */
    GHashTable *writers; /* the process ids that have left a trace of a profile runtime */
} Intake;
