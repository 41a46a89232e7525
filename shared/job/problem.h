/* What went wrong with a job's counts, or is worth knowing about them. */
#pragma once

#include "proto/message.h"
#include "shared/job/problem_kinds.h"

#include <stdbool.h>

#define PROBLEM_ENUMERATOR(id, name, severity, subject) PROBLEM_##id,
typedef enum {
    PROBLEM_KINDS(PROBLEM_ENUMERATOR) PROBLEM_KIND_COUNT
} ProblemKind;

const char *problem_kind_name(ProblemKind kind);
Severity problem_kind_severity(ProblemKind kind);
/* As the summary has it: "note", "warning" or "loss". */
const char *severity_name(Severity severity);

/* A problem that belongs to no test yet, with its kind's severity. */
Problem *problem_new(ProblemKind kind, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* An empty array that owns the problems added to it. */
GPtrArray *problem_array_new(void);

/* Whether it tells of a process whose counts could not be used. */
bool problem_is_lost_process(const Problem *problem);
