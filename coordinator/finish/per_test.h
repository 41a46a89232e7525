#pragma once

#include "coordinator/finish/finishing.h"

/* Writes the index of what each test reached. What stops the index itself is one of the finishing's
 * problems; only a failure to write is an error. */
bool per_test_write(Finishing *finishing, bool complete, GError **error);
