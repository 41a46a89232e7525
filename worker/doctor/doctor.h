/* Tells, before a long run, whether a build will give coverage. */
#pragma once

#include "proto/message.h"
#include "shared/base/error.h"

typedef struct {
    const SuiteSpec *suite;     /* a few of its tests are run; may be NULL */
    const CaptureSpec *capture; /* which modules count */
    const char *const *paths;   /* programs, libraries and folders to look at; may be NULL */
    const char *spool_parent;   /* NULL means the usual place */
    unsigned slots;
} DoctorRequest;

/* The kind of a NOTE that says how the build could serve better. */
#define DOCTOR_ADVICE "advice"

/* Returns what it found, as Problems: a NOTE is good news, a WARNING deserves a look, and anything
 * worse means that a run would not give what is wanted. */
GPtrArray *doctor_examine(const DoctorRequest *request);
