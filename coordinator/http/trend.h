/* How much each finished job reached, over the nights. */
#pragma once

#include "coordinator/http/query.h"

Answer answer_trend; /* of all the jobs of a suite, alike or not */

/* Of like jobs (coordinator/store/series.h), with the lines of any folder. */
Answer answer_series_list;
Answer answer_series;
Answer answer_series_of_job;

/* The line coverage of a finished job's bundle, or JSON's null. */
json_t *lines_of_job_json(Store *store, uint64_t job);
