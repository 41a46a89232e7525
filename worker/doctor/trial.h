/* Runs a few of a suite's tests, to see which instrumented programs they reach. */
#pragma once

#include "proto/message.h"
#include "shared/error.h"

typedef struct {
    size_t listed;
    size_t tried; /* without those that were skipped */
    size_t failed;
    char *first_failure; /* a test's name, or NULL */
    GPtrArray *modules;  /* ModuleUse, one for each path */
    GPtrArray *problems;
} Trial;

void trial_clear(Trial *trial);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Trial, trial_clear)

/* Takes some seconds, and about twenty at most after the suite has loaded. Fails if the suite
 * cannot be loaded here. `spool_parent` may be NULL. */
bool trial_run(const SuiteSpec *suite, const char *spool_parent, Trial *trial, GError **error);
