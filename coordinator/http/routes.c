#include "coordinator/http/routes.h"

#include "coordinator/http/dashboard.h"
#include "coordinator/http/failures.h"
#include "coordinator/http/findings.h"
#include "coordinator/http/jobs.h"
#include "coordinator/http/monitoring.h"
#include "coordinator/http/tests.h"
#include "coordinator/http/timeline.h"
#include "coordinator/http/trend.h"

const Route farm_routes[] = {
    {.path = "/metrics", .answer = answer_metrics},
    {.path = "/v1/scale", .answer = answer_scale},
    {.path = "/v1/workers", .answer = answer_workers},
    {.path = "/v1/jobs", .answer = answer_jobs, .reads_store = true},
    {.path = "/v1/trend", .answer = answer_trend, .reads_store = true},
    {.path = "/v1/series", .answer = answer_series_list, .reads_store = true},
    {.path = "/v1/series/*", .answer = answer_series, .reads_store = true},
    {.path = "/*", .answer = answer_dashboard},
    {0},
};

const Route job_routes[] = {
    {.path = "", .answer = answer_job, .reads_store = true},
    {.path = "/failures", .answer = answer_failures, .reads_store = true},
    {.path = "/failures/*", .answer = answer_failure, .reads_store = true},
    {.path = "/tests", .answer = answer_slowest_tests, .reads_store = true},
    {.path = "/history", .answer = answer_test_history, .reads_store = true},
    {.path = "/problems", .answer = answer_problems, .reads_store = true},
    {.path = "/modules", .answer = answer_modules},
    {.path = "/timeline", .answer = answer_timeline, .reads_store = true},
    {.path = "/series", .answer = answer_series_of_job, .reads_store = true},
    {.path = "/artifacts/*", .answer = answer_artifact, .reads_store = true},
    {0},
};
