#pragma once

#include "coordinator/finish/finishing.h"

#include <jansson.h>

/* The JSON that docs/reference.md describes. The status must have its exit code. */
json_t *summary_of_job(Finishing *finishing);
bool summary_write(Finishing *finishing, GError **error);

/* Two of its lists, which a job that is still open has as well. */
json_t *summary_of_modules(const Job *job, bool counted);
json_t *summary_of_problems(GPtrArray *problems); /* sorts them */
