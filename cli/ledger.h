/* What this user's latest profiles were made of, by the hash of their content, so that `report`
 * needs no summary and a profile may be renamed. It is a convenience: failures to keep it are
 * ignored. */
#pragma once

#include "shared/hash.h"

#include <jansson.h>

/* Keeps as much of a job's summary as a report needs. */
void ledger_add(const ContentHash *profile, const json_t *summary);

json_t *ledger_find(const ContentHash *profile); /* NULL if there is nothing */

/* False for what cannot be read again, such as a pipe. */
bool hash_of_file(const char *path, ContentHash *hash);
