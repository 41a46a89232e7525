/* An error names the thing, the cause and the way out. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The codes of COVFARM_ERROR. They say what went wrong; cli/exit_code.h turns them into exits. */
typedef enum {
    ERROR_INVALID,     /* what was asked for, an input or the set-up is wrong */
    ERROR_FAILED,      /* the work was begun, and some of its result is missing or damaged */
    ERROR_DAMAGED,     /* stored data is no longer what was written */
    ERROR_UNREACHABLE, /* the coordinator cannot be reached, or turned the request down */
} ErrorCode;

#define COVFARM_ERROR covfarm_error_quark()
GQuark covfarm_error_quark(void);

/* Sets error and returns false, for `return fail(...)`. */
bool fail(GError **error, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Sets a G_FILE_ERROR that ends with errno's text, and returns false. */
bool fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
