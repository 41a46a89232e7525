/* What one attempt did with each path outside its own places, gathered from its trace in the order
 * of events. A path stops being an input at the moment when the test writes it, and so does all
 * that lies below it. One thread. */
#pragma once

#include "worker/capture/trace_file.h"
#include "worker/inputs/definition.h"
#include "worker/inputs/file_states.h"

typedef struct {
    const char *path;
    Aspects aspects;
    GPtrArray *looks;        /* the TraceEvents from before the test wrote it */
    const TraceEvent *write; /* the first, or NULL */
    bool is_among_logs;      /* it lies in the definition's `log_folder` */
    bool is_code;            /* it was run or loaded */
} Use;

typedef struct Uses Uses;

/* Borrows both. `own_places` are the folders in which all is the test's own or covfarm's. */
Uses *uses_new(const GPtrArray *own_places, const Definition *definition);
void uses_free(Uses *uses);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Uses, uses_free)

/* Borrows the event. Returns a reason if the event makes the test unfit, and otherwise NULL. */
char *uses_add_event(Uses *uses, const TraceEvent *event);

/* For a look that no event tells of. Call it after the events. NULL if the path is no input. */
Use *uses_add(Uses *uses, const char *path, Aspects aspects);

/* Sorted by path. The Uses belong to `uses`. */
GPtrArray *uses_sorted(const Uses *uses);

/* Whether a path lies in /proc, /sys or /dev, which hold no files to compare. */
bool is_kernel_path(const char *path);
