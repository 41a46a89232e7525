/* The files of coordinator/http/dashboard/, which are linked into the binary. */
#pragma once

#include "coordinator/http/query.h"

Answer answer_dashboard;
