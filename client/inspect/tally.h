/* Totals over the functions of a profile. */
#pragma once

#include "shared/profile/format.h"

#include <jansson.h>

typedef struct {
    uint64_t functions;
    uint64_t functions_run;
    uint64_t counters;
    uint64_t counters_hit;
    uint64_t bitmap_bytes;
    uint64_t sites;
    uint64_t largest_count;
    Bytes hottest; /* the name of the function with that count; borrowed */
    json_t *list;  /* if set, each function is appended to it */
} Tally;

void tally_add(Tally *tally, const FunctionRecord *record, Bytes name, const uint64_t *counters);

/* Moves the totals and the list into `description`, and reports an absurd count. */
void tally_finish(Tally *tally, json_t *description, GPtrArray *problems);
