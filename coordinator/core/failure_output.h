/* How much output one job keeps of its failures, those of flaky tests included. Each failure has up
 * to 64 KiB. The first 32 MiB are kept as they came; later failures keep their first and last 256
 * bytes; past 96 MiB they keep none. Escaped for JUnit a byte takes at most six, so a job's output
 * stays under 700 MiB in all.
 */
#pragma once

#include "shared/job/problem.h"

/* Cuts an output to fit a job that holds `kept` bytes already. Returns whether it cut anything. */
bool failure_output_fit(ProtobufCBinaryData *output, uint64_t kept);
/* What a job says, once, when output is cut. */
Problem *failure_output_note(void);
