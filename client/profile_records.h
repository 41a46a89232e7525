/* What this user's latest profiles were made of, so that `report` needs no summary. It is a
 * convenience: failures to keep it are ignored.
 *
 * Different jobs may write the same bytes: a profile has neither line numbers nor paths. So a
 * record belongs to one file, which is known by its content, its inode and its time of writing. All
 * three survive a rename. A copy has only the content, and may then fit several records. */
#pragma once

#include "shared/base/hash.h"

#include <jansson.h>

/* Each function takes a profile's path and its hash. */

/* Keeps as much of a job's summary as a report needs. A merge gives a summary with fewer keys. */
void profile_records_add(const char *path, const ContentHash *hash, const json_t *summary);

/* An array of the records that may be this file's. It has several only if they would give different
 * reports, and then nothing tells which is right. */
json_t *profile_records_find(const char *path, const ContentHash *hash);

/* Whether it is NULL, or that of a merge which lost nothing and knew nothing of its inputs. */
bool profile_record_is_blank(const json_t *record);

/* Whether any of those says that the profile is incomplete. */
bool profile_records_tell_of_loss(const json_t *records);

/* False for what cannot be read again, such as a pipe. */
bool hash_of_file(const char *path, ContentHash *hash);
