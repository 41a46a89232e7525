/* Collects what a job's instrumented processes count, on one machine. A Collector serves any number
 * of threads; a Spool belongs to one attempt and one thread. An error from here is the machine's
 * fault, such as a full disk. What a test did wrong is a Problem in its Collected message. */
#pragma once

#include "proto/executor.pb-c.h"
#include "proto/message.h"
#include "worker/capture/trace_file.h"

#include <stdbool.h>

MESSAGE_AUTOPTR(Collected)

typedef struct Collector Collector;
typedef struct Spool Spool;

Collector *collector_new(const OpenJob *job, GError **error); /* borrows job */
void collector_free(Collector *collector);                    /* after its spools; accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Collector, collector_free)

const struct Settings *collector_settings(const Collector *collector);
const char *collector_folder(const Collector *collector); /* holds its spools */

/* For a test that is reused, and so has no spool: the modules of this machine, and what
 * spool_collect would add about their builds. */
struct Catalog *collector_catalog(const Collector *collector);
void collector_describe_builds(const Collector *collector, Collected *collected);

/* Removes what the collector of a killed process left outside the job's scratch folder. */
void collector_remove_abandoned(const char *scratch);

/* A fresh, private place for the profiles of one attempt. */
Spool *spool_new(Collector *collector, GError **error);
void spool_free(Spool *spool); /* throws away what was not collected; accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spool, spool_free)

/* The attempt's LLVM_PROFILE_FILE. */
const char *spool_profile_file(const Spool *spool);

/* What to add at the end of the attempt's own LD_PRELOAD, or NULL for nothing. */
const char *spool_preload(const Spool *spool);

/* Likewise, for a program that does not count but is part of the test. */
const char *spool_preload_uncounted(const Spool *spool);

/* NULL unless the job traces its tests' inputs and preloads. It belongs to the spool. */
TraceFile *spool_trace(const Spool *spool);

/* Tells of a launch by a process that the capture library is not in, such as lit. The paths are
 * absolute; `profile_file` is the LLVM_PROFILE_FILE that the program got, or empty. */
void spool_note_launch(Spool *spool, uint32_t pid, const char *program, const char *folder,
                       const char *profile_file);

/* Takes in and deletes what has been written so far. Call it about once a second in a long test. */
void spool_fold(Spool *spool);

/* Throws away what has been written so far. Processes that are still running will count. */
void spool_discard(Spool *spool);

/* Call once, when every process of the attempt has ended. */
Collected *spool_collect(Spool *spool, GError **error);
