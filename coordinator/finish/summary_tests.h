/* The keys of a summary that name tests: those that failed, were flaky or did not run. */
#pragma once

#include "coordinator/finish/finishing.h"

#include <jansson.h>

void summary_add_tests(const Finishing *finishing, json_t *summary);
