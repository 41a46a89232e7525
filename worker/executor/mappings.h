/* Gathers what a bundle needs beside the counts: each counted module's coverage mapping, and the
 * text of its sources as they were when the job began. It leaves them in the job's scratch folder,
 * beside the modules, and the worker sends those that the coordinator asks for. What cannot be had
 * is named in the report and fails no test. Thread-safe. */
#pragma once

#include "proto/executor.pb-c.h"

typedef struct Mappings Mappings;

Mappings *mappings_new(const OpenJob *job, int64_t began_ns); /* as for source_texts_new */
void mappings_free(Mappings *mappings);                       /* accepts NULL */

/* Reads the sources of the programs that the submitter saw, so that later edits do not matter. It
 * must have returned before the first test begins. */
void mappings_read_sources(Mappings *mappings);

/* Adds a MappingUse for each counted module. */
void mappings_describe(Mappings *mappings, Collected *collected);
