/* Turns a snapshot into what the collector reads. */
#pragma once

#include "worker/capture/preload/snapshot.h"

typedef enum {
    /* The runtime's own write at exit. */
    PURPOSE_WRITE,
    /* The same at the program's request. */
    PURPOSE_REQUESTED_WRITE,
    /* The process is certain to end, and no relative holds any of its counts. */
    PURPOSE_RESCUE,
    PURPOSE_PROVISIONAL_RESCUE,
    /* Only remember the counts, in image->inherited. */
    PURPOSE_REMEMBER,
    /* Only publish the template, and fill in image->sections. */
    PURPOSE_SURVEY,
} Purpose;

/* Whether the counters and the bitmap are all that deliver needs of this module. */
bool counters_suffice(const Snapshot *snapshot, const Image *image);

void deliver(Snapshot *snapshot, Image *image, Purpose purpose);

/* The same from image->sections, without the runtime. The module must have no value sites. */
void deliver_sections(Image *image, Purpose purpose);

/* Counts a fork or a requested write of this process, and returns its number. The collector needs
 * their order, to know the latest time at which some of a load's counts went to it another way. */
uint64_t moment_next(void);
uint64_t moment_now(void);
