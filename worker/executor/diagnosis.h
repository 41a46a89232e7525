/* Causes of a failed test that lie outside the test. */
#pragma once

#include "proto/executor.pb-c.h"
#include "shared/base/error.h"
#include "worker/executor/output.h"

/* Fails if the machine is to blame: a disk that tests write to is full, or the job's folder has
 * gone. Call it before the test's files are removed. */
bool diagnose_machine(const OpenJob *job, const Output *output, GError **error);

/* A note if the test could not link an instrumented object for want of the profile runtime; else
 * NULL. Its message is the same for every test. */
Problem *diagnose_link(const Output *output);
