/* The API's lists of jobs and workers, and a job's status and files. */
#pragma once

#include "coordinator/http/query.h"

Answer answer_jobs;
Answer answer_workers;
Answer answer_job;
Answer answer_artifact;
