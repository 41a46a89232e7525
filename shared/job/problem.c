#include "shared/job/problem.h"

Problem *problem_new(Severity severity, const char *kind, const char *format, ...) {
    Problem *problem = MESSAGE_NEW(problem);
    problem->severity = severity;
    problem->kind = g_strdup(kind);
    va_list arguments;
    va_start(arguments, format);
    problem->message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return problem;
}

GPtrArray *problem_array_new(void) {
    return g_ptr_array_new_with_free_func(message_free);
}
