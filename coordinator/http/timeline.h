/* When each worker was busy with a job. A result says how long its test took but not when, so the
 * times are worked out from the deliveries, and may be off by the few seconds between two. */
#pragma once

#include "coordinator/http/query.h"

Answer answer_timeline;
