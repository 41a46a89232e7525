#include "worker/executor/executor.h"
#include "cli/commands/commands.h"
#include "shared/os/process.h"
#include "worker/executor/command_runner.h"

ExitCode command_executor(int argc, char **argv) {
    process_restore_name();
    if (argc == 2 && g_str_equal(argv[1], COMMAND_RUNNER_ARGUMENT)) {
        command_runner_main();
        return EXIT_OK;
    }
    g_autoptr(GError) error = NULL;
    return executor_main(&error) ? EXIT_OK : report_error(error, EXIT_INCOMPLETE);
}
