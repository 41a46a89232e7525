/* An error names the thing, the cause and the way out. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The process's exit status, and the code of every error in COVFARM_ERROR. */
typedef enum {
    EXIT_WHOLE = 0,
    EXIT_TESTS_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_INCOMPLETE = 3,
    EXIT_UNREACHABLE = 4,
    EXIT_WORK_REMAINS = 75,
} ExitCode;

#define COVFARM_ERROR covfarm_error_quark()
GQuark covfarm_error_quark(void);

/* Sets error and returns false, for `return fail(...)`. */
bool fail(GError **error, ExitCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Sets a G_FILE_ERROR that ends with errno's text, and returns false. */
bool fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Prints "covfarm: <message>" and returns the error's exit code; other domains give `otherwise`. */
ExitCode report_error(const GError *error, ExitCode otherwise);
