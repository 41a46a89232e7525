/* The five measures of coverage. */
#pragma once

#include <stdint.h>

typedef enum {
    MEASURE_LINES,
    MEASURE_FUNCTIONS,
    MEASURE_REGIONS,
    MEASURE_BRANCHES,
    MEASURE_MCDC,
    MEASURES,
} Measure;

/* As llvm-cov's JSON has them, and as people read them. */
extern const char *const measure_keys[MEASURES];
extern const char *const measure_titles[MEASURES];

typedef struct {
    uint64_t covered;
    uint64_t count;
} Share;

double share_percent(Share share); /* 0 of nothing */

typedef struct {
    Share of[MEASURES];
} Shares;

void shares_add(Shares *sum, const Shares *more);
