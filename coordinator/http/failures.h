/* A job's failed tests, in the order of their arrival, and the output of each. */
#pragma once

#include "coordinator/http/query.h"

Answer answer_failures;
Answer answer_failure;
