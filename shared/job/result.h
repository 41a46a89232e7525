/* What a test's result says about the test, and about the machine that ran it. */
#pragma once

#include "proto/message.h"

/* A broken machine gives failures, and expected failures (XFAIL) as readily as a sound one. A
 * reused test says nothing either way. */
static inline bool result_may_be_sickness(const TestResult *result) {
    return result->verdict == VERDICT__FAILED ||
           (g_str_equal(result->code, "XFAIL") && !result->reused);
}

static inline bool result_shows_health(const TestResult *result) {
    return result->verdict == VERDICT__PASSED && !result->reused && !result_may_be_sickness(result);
}

/* Whether it is news to those who follow the job. */
static inline bool result_is_notable(const TestResult *result) {
    return result->verdict == VERDICT__FAILED || result->failed_attempt || result->n_problems > 0;
}

/* The bytes of tests' output that it holds. */
static inline size_t result_output_size(const TestResult *result) {
    return result->output.len + (result->failed_attempt ? result->failed_attempt->output.len : 0);
}
