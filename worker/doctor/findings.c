#include "worker/doctor/findings.h"

#include "worker/doctor/doctor.h"

void finding_add(GPtrArray *findings, Severity severity, const char *format, ...) {
    Problem *finding = MESSAGE_NEW(problem);
    finding->severity = severity;
    va_list arguments;
    va_start(arguments, format);
    finding->message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_ptr_array_add(findings, finding);
}

void finding_add_advice(GPtrArray *findings, const char *text) {
    finding_add(findings, SEVERITY__NOTE, "%s", text);
    Problem *finding = findings->pdata[findings->len - 1];
    finding->kind = g_strdup(DOCTOR_ADVICE);
}
