#pragma once

#include "cli/exit_code.h"
#include "cli/options/report_options.h"
#include "coverage/report/report.h"

/* Applies --fail-under and --fail-on-drop, and says on standard error which of them fail. */
ExitCode report_judge(const ReportOptions *options, const Report *report);
