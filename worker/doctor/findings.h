/* What the doctor's checks report, as doctor.h describes. */
#pragma once

#include "shared/job/problem.h"

/* A finding is for people only, so it is a Problem without a kind. */
void finding_add(GPtrArray *findings, Severity severity, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

#define HOW_TO_INSTRUMENT                                                                          \
    "build with -fprofile-instr-generate -fcoverage-mapping (LLVM: "                               \
    "-DLLVM_BUILD_INSTRUMENTED_COVERAGE=ON; rustc: -C instrument-coverage; swiftc: "               \
    "-profile-generate -profile-coverage-mapping)"
