/* For --reuse-check: compares runs of a test with the result that would have been reused.
 *
 * Two runs of a real compiler rarely reach exactly the same code, since its hash tables depend on
 * addresses. So a difference in reach counts only if it is repeatable: every one of several runs
 * differs from the kept counts at the same counter, and the runs agree with each other about the
 * whole of that counter's function. */
#pragma once

#include "worker/reuse/builds.h"

typedef struct ReuseCheck ReuseCheck;

/* Whether a test is in the job's sample. The answer is the same on every worker. */
bool reuse_check_chooses(const ReuseSpec *spec, const char *test);

ReuseCheck *reuse_check_new(PresentBuilds *builds, const Finished *reused); /* borrows both */
void reuse_check_free(ReuseCheck *check);                                   /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ReuseCheck, reuse_check_free)

/* Takes in one run. Returns whether the test should run once more. */
bool reuse_check_add(ReuseCheck *check, const Finished *run);

/* After the last run: the loss, or NULL if the result could have been reused. */
Problem *reuse_check_conclude(const ReuseCheck *check);
