/* All that decides a simulation. The same scenario gives the same events, message for message. */
#pragma once

#include "shared/base/clock.h"
#include "tests/sim/disk.h"

enum {
    MOST_MACHINES = 8,
    MOST_SUITES = 3,
};

typedef enum {
    /* Of each message. */
    MISHAP_LOSS,
    MISHAP_REPEAT,
    MISHAP_DELAY, /* which also reorders */
    /* Of each second. */
    MISHAP_PARTITION,
    MISHAP_PAUSE,
    MISHAP_KILL,
    MISHAP_DRAIN,
    MISHAP_EXECUTOR_CRASH,
    MISHAP_EXECUTOR_FREEZE,
    MISHAP_FULL_SPOOL,
    MISHAP_COORDINATOR_KILL,
    MISHAP_POWER_CUT,
    MISHAP_STORE_ERROR,
    MISHAP_FULL_STORE,
    MISHAPS,
} Mishap;

extern const char *const mishap_names[MISHAPS];

typedef enum {
    AILMENT_NONE,
    AILMENT_SICK,           /* every test fails there */
    AILMENT_LACKS_TOOL,     /* every third test does */
    AILMENT_OTHER_BUILD,    /* its program counts differently */
    AILMENT_UNINSTRUMENTED, /* its program counts nothing */
    AILMENTS,
} Ailment;

/* A bug that is put in on purpose, to show that the oracle can fail. */
typedef enum {
    PLANT_NONE,
    PLANT_DOUBLE_COUNT,  /* a repeated delta is added again */
    PLANT_NO_SYNC,       /* replies do not wait for the disk */
    PLANT_REUSED_LEASES, /* a restart forgets which lease ids were used */
} Plant;

typedef struct {
    uint32_t seed;
    Millis lease;
    unsigned machines; /* that are started at once */
    uint32_t slots;    /* of each; 0 for a random number */
    Ailment ailment;   /* of the last of them */
    uint32_t retries;
    unsigned suites;
    uint32_t tests; /* in each */
    Millis longest_test;
    bool large_module; /* one that travels in several pieces */
    bool large_delta;  /* from the last test, which brings on a checkpoint */
    bool history;      /* the suites are one and the same, run in turn */
    bool reuses;       /* machines reuse some tests, and keep all that pass for the next job */
    Millis storm;      /* how long mishaps happen */
    double odds[MISHAPS];
    Plant plant;
} Scenario;

/* A small farm in a storm. Each seed leaves some kinds of mishap out, so that the rest get far. */
Scenario scenario_of_seed(uint32_t seed);
