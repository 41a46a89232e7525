/* The sources of a job's modules. Each is read once, and copied into the job's scratch folder under
 * its content hash, unless the job keeps its sources off the farm. One thread at a time. */
#pragma once

#include "proto/executor.pb-c.h"

#include <sys/stat.h>

typedef struct SourceTexts SourceTexts;

/* Borrows the job. `began_ns` is its start by the clock that stamps files, which lags. */
SourceTexts *source_texts_new(const OpenJob *job, int64_t began_ns);
void source_texts_free(SourceTexts *texts);

/* Describes a source of the program that has this status. NULL if --only-source leaves it out. */
SourceFile *source_texts_take(SourceTexts *texts, const char *path, const struct stat *program);
