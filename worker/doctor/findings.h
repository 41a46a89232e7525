/* What the doctor's checks report, as doctor.h describes. */
#pragma once

#include "shared/job/problem.h"

/* finding_add(findings, WARNING, kind, format, ...) */
#define finding_add(findings, severity, ...)                                                       \
    g_ptr_array_add(findings, problem_new(SEVERITY__##severity, __VA_ARGS__))

#define HOW_TO_INSTRUMENT                                                                          \
    "build with -fprofile-instr-generate -fcoverage-mapping (LLVM: "                               \
    "-DLLVM_BUILD_INSTRUMENTED_COVERAGE=ON; rustc: -C instrument-coverage; swiftc: "               \
    "-profile-generate -profile-coverage-mapping)"
