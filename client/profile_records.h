/* What this user's latest profiles were made of, by the hash of their content, so that `report`
 * needs no summary and a profile may be renamed. It is a convenience: failures to keep it are
 * ignored. */
#pragma once

#include "shared/base/hash.h"

#include <jansson.h>

/* Each function takes a profile's path and its hash. */

/* Keeps as much of a job's summary as a report needs. */
void profile_records_add_job(const char *path, const ContentHash *hash, const json_t *summary);

/* Marks what a merge wrote after a loss. Its bytes may be those of a whole profile too, such as its
 * one sound input: if the profile records knows them, or with `is_copy`, the mark holds for this
 * path alone.
 */
void profile_records_add_incomplete_merge(const char *path, const ContentHash *hash, bool is_copy);

/* Lifts such a mark, now that a merge has lost nothing. */
void profile_records_add_whole_merge(const char *path, const ContentHash *hash);

json_t *profile_records_find(const char *path,
                             const ContentHash *hash); /* NULL if there is nothing */

/* False for what cannot be read again, such as a pipe. */
bool hash_of_file(const char *path, ContentHash *hash);
