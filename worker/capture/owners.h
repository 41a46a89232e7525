/* A raw file does not say which program wrote it. These find the files that could have, and return
 * their sorted paths; there may be none. */
#pragma once

#include "proto/executor.pb-c.h"
#include "shared/profile/raw_profile.h"

/* Among the paths of some files. */
GStrv owners_among(const GPtrArray *suspects, const RawProfile *raw);

/* Among the programs that the job names and those under its folders. It reads the folders anew,
 * nearest first, up to 500,000 entries. */
GStrv owners_near_job(const OpenJob *job, const RawProfile *raw);
