/* Which jobs are alike, so that their coverage may share a line in the trend: those with the same
 * label and suite that are narrowed by the same options. Commands from a pipe have no path to name
 * them. Such jobs are alike if they have a label, or else if they have the same commands. */
#pragma once

#include "proto/message.h"
#include "shared/base/hash.h"

/* Equal for like jobs. It is stored, so what goes into it must not change. */
HashText series_id(const JobSpec *spec);

/* For the points of a suite that an earlier release recorded, of jobs that have since expired. */
HashText series_id_of_unknown_jobs(const char *suite);

/* What sets the series apart beside its label and suite, in a few words: "--filter X86". It is
 * empty for a whole suite. */
char *series_variant(const JobSpec *spec);
