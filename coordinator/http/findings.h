/* A job's problems and modules: those so far, or those of its summary once it is finished. */
#pragma once

#include "coordinator/http/query.h"

Answer answer_problems;
Answer answer_modules;
