/* The documents of the coverage browser, under /v1/jobs/ID/coverage/. */
#pragma once

#include "coordinator/http/query.h"

enum {
    COVERAGE_MAX_REQUESTS = 32 /* of HTTP_MAX_REQUESTS, so that some are left for other routes */
};

Answer answer_coverage; /* it reads the store */
