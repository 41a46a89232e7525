/* What is known about the programs that a job's tests start. Thread-safe. */
#pragma once

#include "worker/capture/settings.h"

typedef struct {
    char *path; /* with links resolved */
    int64_t made_ns;
    Eligibility eligibility;
    bool is_instrumented; /* not looked up for one that a test built */
    char *
        build; /* as binary_build gives it; NULL unless it is instrumented and older than the job */
    char *profile_name; /* the one compiled in, or NULL */
} Launchable;

Launchable *launchable_ref(Launchable *program);
void launchable_unref(void *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Launchable, launchable_unref)

/* Whether its file has since been removed or replaced. */
bool launchable_is_gone(const Launchable *program, const Settings *settings);

typedef struct Programs Programs;

Programs *programs_new(const Settings *settings); /* borrows settings */
void programs_free(Programs *programs);           /* accepts NULL */

/* The program that was at an absolute path, in a file made at that time. Returns a reference. */
Launchable *programs_look_up(Programs *programs, const char *path, int64_t made_ns);
