/* The present build of each counted module, as reuse sees it. Each is read once, and has an
 * obstacle from the moment that its file changes. Thread-safe. */
#pragma once

#include "worker/capture/catalog.h"
#include "worker/capture/collector.h"
#include "worker/reuse/layout.h"

typedef struct {
    char *obstacle; /* why no test of this module can be kept or reused; the rest is then unset */
    const KnownModule *known;
    uint64_t raw_version; /* with its flags */
    Layout *layout;
    ContentHash layout_block; /* which lies beside the modules, for the worker to send */
    char *lack;               /* NULL, or why any change to it makes all of its tests run */
} PresentBuild;

typedef struct PresentBuilds PresentBuilds;

PresentBuilds *present_builds_new(const OpenJob *job, Collector *collector); /* borrows both */
void present_builds_free(PresentBuilds *builds);                             /* accepts NULL */

/* Both results are borrowed. The second is for a module that a test has just run, and is NULL if
 * the file at its path is another. */
const PresentBuild *present_build_at(PresentBuilds *builds, const char *path, uint64_t raw_version);
const PresentBuild *present_build_of(PresentBuilds *builds, const ModuleUse *use);

/* As a person would write it, without its parameters. */
char *present_build_function_name(const PresentBuild *build, uint32_t function);
