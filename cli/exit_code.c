#include "cli/exit_code.h"

ExitCode exit_code_of(const GError *error, ExitCode otherwise) {
    static const ExitCode codes[] = {
        [ERROR_INVALID] = EXIT_USAGE,
        [ERROR_FAILED] = EXIT_INCOMPLETE,
        [ERROR_DAMAGED] = EXIT_INCOMPLETE,
        [ERROR_UNREACHABLE] = EXIT_UNREACHABLE,
    };
    return error->domain == COVFARM_ERROR ? codes[error->code] : otherwise;
}

ExitCode report_error(const GError *error, ExitCode otherwise) {
    g_printerr("covfarm: %s\n", error->message);
    return exit_code_of(error, otherwise);
}
