/* Which function answers which path. */
#pragma once

#include "coordinator/http/query.h"

typedef struct {
    const char *path; /* a star at its end stands for any rest */
    Answer *answer;
    bool reads_store;
} Route;

/* The first route that fits is taken. Each table ends with a route that has no path. */
extern const Route farm_routes[];
extern const Route job_routes[]; /* for what follows /v1/jobs/ID */
