/* Each subcommand gets its own arguments, with its name in argv[0]. */
#pragma once

#include "shared/error.h"

typedef ExitCode Command(int argc, char **argv);

Command command_credential;
Command command_doctor;
Command command_executor;
Command command_inspect;
Command command_merge;
Command command_version;
