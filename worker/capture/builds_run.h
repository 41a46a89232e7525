/* Tells the coordinator which build of each program an attempt ran, so that it can hold a job to
 * one build (coordinator/core/builds.h). */
#pragma once

#include "proto/executor.pb-c.h"
#include "shared/base/error.h"
#include "shared/binary/binary.h"
#include "worker/capture/programs.h"

/* Marks the modules that were made during the job, and lists the builds of the other modules and of
 * the `launched` paths. Programs that the job's options leave out are not listed. */
void builds_run_describe(Programs *programs, const Settings *settings, const GPtrArray *launched,
                         Collected *collected);

/* Fails if a program that the submitter saw instrumented is not instrumented here. Nothing else
 * would show that of a shared library, which no test launches. */
bool builds_check_instrumented(const JobSpec *spec, const Settings *settings, GError **error);

/* Opens the file of one of an attempt's modules. Fails if it is gone, or is another build by now.
 */
Binary *builds_open_module(const Collected *collected, const ModuleUse *module, GError **error);
