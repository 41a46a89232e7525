/* What a test's result says about the machine that ran it. */
#pragma once

#include "proto/message.h"

/* A broken machine gives failures, and expected failures (XFAIL) as readily as a sound one. */
static inline bool result_may_be_sickness(const TestResult *result) {
    return result->verdict == VERDICT__FAILED || g_str_equal(result->code, "XFAIL");
}

static inline bool result_shows_health(const TestResult *result) {
    return result->verdict == VERDICT__PASSED && !result_may_be_sickness(result);
}
