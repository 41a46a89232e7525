/* What the doctor's checks report, as doctor.h describes. */
#pragma once

#include "shared/job/problem.h"

/* A finding is for people only, so it is a Problem without a kind, unless it is advice. */
void finding_add(GPtrArray *findings, Severity severity, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Advice is a note that says how the build could serve better. */
void finding_add_advice(GPtrArray *findings, const char *text);

#define HOW_TO_INSTRUMENT                                                                          \
    "build with -fprofile-instr-generate -fcoverage-mapping (LLVM: "                               \
    "-DLLVM_BUILD_INSTRUMENTED_COVERAGE=ON; rustc: -C instrument-coverage; swiftc: "               \
    "-profile-generate -profile-coverage-mapping)"
