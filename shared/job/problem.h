#pragma once

#include "proto/message.h"

/* A problem that belongs to no test yet. docs/reference.md lists the kinds. */
Problem *problem_new(Severity severity, const char *kind, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* An empty array that owns the problems added to it. */
GPtrArray *problem_array_new(void);
