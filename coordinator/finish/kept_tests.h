#pragma once

#include "coordinator/finish/finishing.h"

/* Writes what the job has kept of its failed tests, as shared/job/kept_tests.h describes. */
bool kept_tests_write(Finishing *finishing, GError **error);
