/* The inside of a Prober: prober.c compiles it, and prober_run.c runs it. */
#pragma once

#include "coverage/index/prober.h"
#include "shared/binary/formula.h"

/* One of the module's records. The probe of a slot (formula.h) is `first_probe` plus its number;
 * slot 0 lends its probe to "it ran", which is all that a record without a mapping has. */
typedef struct {
    uint32_t first_counter;
    uint32_t counter_count;
    uint32_t first_step;
    uint32_t step_count;
    uint32_t first_probe;
    bool is_mapped;
} Program;

struct Prober {
    GArray *programs; /* by first counter, once it is built */
    GArray *steps;    /* of all the programs */
    uint32_t probes;
    size_t most_slots;
};
