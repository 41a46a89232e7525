/* covfarm.conf: a project's usual options, beneath those of the command line. */
#pragma once

#include "shared/base/error.h"

/* The sections that a command reads. A later one overrides an earlier one. */
typedef enum {
    SECTION_FARM = 1 << 0,
    SECTION_JOB = 1 << 1,
    SECTION_JOB_OUTPUTS = 1 << 2, /* of [job], only what this command has, and no output if the
                                     command line names one */
    SECTION_RUN = 1 << 3,
    SECTION_SUBMIT = 1 << 4,
    SECTION_REPORT = 1 << 5,
} Sections;

/* A command that has this hidden option gets in it the `output` that the file names for jobs. */
#define USUAL_PROFILE_OPTION "usual-profile"

/* Like options_parse, with the options of the nearest covfarm.conf, --config and --no-config. */
bool project_file_parse(GOptionContext *context, Sections sections, int argc, char **argv,
                        GError **error);
