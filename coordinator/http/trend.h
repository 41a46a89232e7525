/* How much each finished job of one suite reached, over the nights. */
#pragma once

#include "coordinator/http/query.h"

Answer answer_trend;
