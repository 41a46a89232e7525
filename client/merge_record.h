/* What is known of a merge's inputs, and so of its output, for client/profile_records.h. */
#pragma once

#include "client/merge/inputs.h"

#include <jansson.h>

typedef struct {
    json_t *records;      /* an indexed input's hash to its record, if that is certain */
    json_t *only_sources; /* of all the inputs together; NULL if one of them may count any source */
} MergeRecord;

/* Appends a problem for each input that is on record as incomplete. With `trusts_manifests` it
 * passes over shards, whose manifests have told as much. */
MergeRecord merge_record_of(const GArray *inputs, bool trusts_manifests, GPtrArray *problems);
void merge_record_clear(MergeRecord *record);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MergeRecord, merge_record_clear)

/* So that `report` refuses an incomplete output, and keeps to the sources that were counted. */
void merge_record_keep(const MergeRecord *record, const char *output, bool complete);
