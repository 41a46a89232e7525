#pragma once

#include "proto/message.h"

/* The programs that a suite names by their paths: its runner, its test programs, or the first word
 * of each command. Each path is absolute and stands once; it need not exist. */
GPtrArray *programs_named_by(const JobSpec *spec);
