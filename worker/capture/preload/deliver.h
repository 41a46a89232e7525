/* Turns a snapshot into what the collector reads. */
#pragma once

#include "worker/capture/preload/snapshot.h"

typedef enum {
    /* The runtime's own write, at exit or at the program's request. */
    PURPOSE_WRITE,
    /* The process is certain to end, and no relative holds any of its counts. */
    PURPOSE_RESCUE,
    PURPOSE_PROVISIONAL_RESCUE,
    /* Only remember the counts, in image->inherited. */
    PURPOSE_REMEMBER,
} Purpose;

/* Whether the counters and the bitmap are all that deliver needs of this module. */
bool counters_suffice(const Snapshot *snapshot, const Image *image);

void deliver(Snapshot *snapshot, Image *image, Purpose purpose);
