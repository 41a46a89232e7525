/* The finished job that a report is about. */
#pragma once

#include "shared/profile/indexed_reader.h"

#include <jansson.h>

typedef struct {
    char *name;      /* as the user gave it */
    json_t *summary; /* NULL if all that is known is the profile */
    char *path;      /* of the profile; absolute */
    GBytes *content;
    IndexedProfile profile;
} Subject;

/* Takes a reference to the summary. */
Subject *subject_new(const char *name, const char *profile, json_t *summary, GError **error);
void subject_free(Subject *subject); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Subject, subject_free)

bool subject_is_incomplete(const Subject *subject);
const char *subject_first_loss(const Subject *subject); /* NULL if none is known */
char *subject_title(const Subject *subject);
