/* The files of web/, which are linked into the binary. */
#pragma once

#include "coordinator/http/query.h"

Answer answer_dashboard;
