/* Finds the executables and libraries that a job ran, and never takes another build for them. */
#pragma once

#include "coverage/report/scope.h"
#include "coverage/report/subject.h"
#include "shared/binary/binary.h"

/* Both return an array that owns at least one Binary, each with a coverage mapping. */

/* Each is where the job ran it, where `scope` maps that to, or under one of the folders. NULL
 * stands for the current folder. One without a mapping is left out with a warning. So is one that
 * is gone, if others are there; the subject's summary then lists it in SUMMARY_ABSENT_MODULES. */
GPtrArray *binaries_find(const Subject *subject, const Scope *scope, const char *const *folders,
                         GError **error);

/* Those that the user names are taken on trust. */
GPtrArray *binaries_open(const char *const *paths, GError **error);
