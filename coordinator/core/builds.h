/* Which build of each program a job is about. Workers with a shared file system may yet see
 * different files at one path, so each delta lists the builds that its tests ran, and is held to
 * these.
 *
 * The submitter's builds come first. For any other path, the first instrumented build that an
 * accepted delta names is the job's. Programs that are instrumented nowhere may differ freely. */
#pragma once

#include "shared/job/problem.h"

typedef struct Builds Builds;

Builds *builds_new(const JobSpec *spec);
void builds_free(Builds *builds);

/* Why the sender of this delta must be set aside, or NULL if it ran the job's builds. */
char *builds_objection(const Builds *builds, const Results *results, const Counts *counts);
/* Takes note of results that are accepted. */
void builds_learn(Builds *builds, const Results *results);

/* Appends what a finished job must say about its builds. `modules` has a ModuleTotal for each
 * module that ran. */
void builds_report(const Builds *builds, const GPtrArray *modules, GPtrArray *problems);
/* Whether that has a warning or a loss for a module which is left out. */
bool builds_warn_of(const Builds *builds, const ModuleUse *use);
