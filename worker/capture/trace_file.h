/* The executor's end of one attempt's trace, which trace/format.h lays out. One thread. */
#pragma once

#include "shared/base/bytes.h"
#include "worker/capture/trace/format.h"

typedef struct {
    TraceKind kind;
    TraceOutcome outcome;
    bool counted; /* what the process ran is in the attempt's counts */
    uint64_t inode;
    uint64_t status;
    const char *text;
} TraceEvent;

typedef struct TraceFile TraceFile;

TraceFile *trace_file_new(const char *spool_folder, GError **error);
void trace_file_free(TraceFile *trace); /* leaves the file; accepts NULL */
const char *trace_file_path(const TraceFile *trace);

/* Tells of a program that is about to be started by a process that is not traced. A relative
 * `program` starts from `folder`, and a relative `folder` from the working folder. */
void trace_file_note_launch(TraceFile *trace, const char *program, const char *folder);

/* Says that the counts of the processes so far are thrown away. */
void trace_file_note_discard(TraceFile *trace);

/* Call when every process has ended. The TraceEvents are in order, and their texts belong to the
 * trace. A trace that is damaged or too long has a TRACE_OBSTACLE. */
GArray *trace_file_read(TraceFile *trace);

/* Appends the events of some entries, which a test may have overwritten. False if they are
 * damaged. The texts are borrowed. */
bool trace_entries_decode(Bytes entries, GArray *events);
