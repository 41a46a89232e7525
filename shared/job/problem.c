#include "shared/job/problem.h"

typedef enum {
    OTHER,
    LOST_PROCESS,
} Subject;

#define PROBLEM_ROW(id, name, severity, subject) {name, SEVERITY__##severity, subject},
static const struct {
    const char *name;
    Severity severity;
    Subject subject;
} kinds[] = {PROBLEM_KINDS(PROBLEM_ROW)};

const char *problem_kind_name(ProblemKind kind) {
    return kinds[kind].name;
}

Severity problem_kind_severity(ProblemKind kind) {
    return kinds[kind].severity;
}

const char *severity_name(Severity severity) {
    if (severity == SEVERITY__NOTE)
        return "note";
    return severity == SEVERITY__WARNING ? "warning" : "loss";
}

Problem *problem_new(ProblemKind kind, const char *format, ...) {
    Problem *problem = MESSAGE_NEW(problem);
    problem->severity = kinds[kind].severity;
    problem->kind = g_strdup(kinds[kind].name);
    va_list arguments;
    va_start(arguments, format);
    problem->message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return problem;
}

GPtrArray *problem_array_new(void) {
    return g_ptr_array_new_with_free_func(message_free);
}

bool problem_is_lost_process(const Problem *problem) {
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (kinds[i].subject == LOST_PROCESS && g_str_equal(kinds[i].name, problem->kind))
            return true;
    return false;
}
