/* The finished job that a report is about. */
#pragma once

#include "shared/profile/indexed_reader.h"

#include <jansson.h>

typedef struct {
    char *name;      /* as the user gave it */
    json_t *summary; /* NULL if all that is known is the profile */
    char *path;      /* of the profile; absolute */
    GBytes *content;
    IndexedProfile profile; /* its names are not checked yet */
} Subject;

/* Under this key of its own, a report notes the paths of the job's programs that it did not find.
 */
#define SUMMARY_ABSENT_MODULES "absent_modules"

/* Takes a reference to the summary. */
Subject *subject_new(const char *name, const char *profile, json_t *summary, GError **error);
void subject_free(Subject *subject); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Subject, subject_free)

/* What a job's summary says. A summary may be NULL or JSON's null, if the job is not known. */
bool summary_is_incomplete(const json_t *summary);
const char *summary_first_loss(const json_t *summary); /* NULL if none is known */

/* The heading for an array of summaries, whose jobs are read as one. */
char *summaries_title(const char *name, const json_t *summaries);
