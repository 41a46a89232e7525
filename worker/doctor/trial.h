/* Runs a few of a suite's tests, to see which instrumented programs they reach. */
#pragma once

#include "worker/doctor/doctor.h"

typedef struct {
    size_t listed;
    size_t tried; /* without those that were skipped */
    size_t failed;
    char *first_failure; /* a test's name, or NULL */
    GPtrArray *modules;  /* ModuleUse, one for each path */
    GPtrArray *problems;
    uint64_t spool_peak;
} Trial;

void trial_clear(Trial *trial);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Trial, trial_clear)

/* Takes some seconds, and about twenty at most after the suite has loaded. Fails if the suite
 * cannot be loaded here. */
bool trial_run(const DoctorRequest *request, Trial *trial, GError **error);
