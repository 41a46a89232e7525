/* One source file in two jobs, line by line. */
#pragma once

#include "coverage/report/comparison.h"

typedef struct {
    FileFigures *before; /* either may be NULL */
    FileFigures *now;

    bool is_followed; /* false if a text is not known, or is not what its program was built from */
    GArray *lost;     /* of Place */
    GArray *untested;
    uint64_t gained;
    Share lines_before; /* each line once, as the chosen tests ran them */
    Share lines_now;
} FilePair;

/* Fills in a pair whose arrays are empty. With `chosen`, an earlier line ran only if one of those
 * tests of the earlier job reached it. Several threads may each follow a pair. */
bool file_pair_follow(FilePair *pair, ComparedJob before, ComparedJob now, const TestSet *chosen,
                      GError **error);
