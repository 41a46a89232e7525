/* Each subcommand gets its own arguments, with its name in argv[0]. */
#pragma once

#include "cli/exit_code.h"

typedef ExitCode Command(int argc, char **argv);

Command command_affected;
Command command_backup;
Command command_cancel;
Command command_coordinator;
Command command_credential;
Command command_doctor;
Command command_exec;
Command command_executor;
Command command_fetch;
Command command_inspect;
Command command_merge;
Command command_reached_by;
Command command_report;
Command command_restore;
Command command_run;
Command command_status;
Command command_submit;
Command command_tests_for;
Command command_wait;
Command command_worker;
