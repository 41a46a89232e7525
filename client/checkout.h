/* Which commit a job is of. */
#pragma once

#include "proto/message.h"

#include <stdbool.h>

/* Sets the job's commit: that of the git checkout which holds its folder, or else its suite. It
 * sets nothing if there is no such checkout, or no git. Whether the checkout is clean is asked only
 * `with_cleanliness`, since git must then look at every file. */
void checkout_describe(JobSpec *spec, bool with_cleanliness);
