/* The files that `report` writes, and its table on standard output. */
#pragma once

#include "cli/options/report_options.h"
#include "coverage/report/llvm_cov.h"
#include "coverage/report/report.h"

/* `patch` is NULL without --diff, and `cov` without --llvm-cov. */
bool report_write_outputs(const ReportOptions *options, const Report *report, const Patch *patch,
                          const LlvmCov *cov, GError **error);
