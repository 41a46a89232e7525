/* What the readers of one attempt's spool work with. */
#pragma once

#include "worker/capture/audit.h"
#include "worker/capture/launches.h"
#include "worker/capture/spool_root.h"

typedef struct {
    /* The job's. */
    const Settings *settings;
    SpoolRoot *root;
    Catalog *catalog;

    char *folder;
    Tally *tally;
    Audit *audit; /* NULL without --audit */
    Launches *launches;
} SpoolReader;
