/* Named locks between tests, whichever processes run them. */
#pragma once

#include "shared/base/error.h"

typedef struct {
    const char *file; /* shared by all who name it; one serves any number of names */
    const char *name;
    unsigned holders; /* how many may hold it at once */
    bool shared;      /* with one holder: exclude only those who do not share it */
    bool passing;     /* release it as soon as it is had */
} Lock;

/* The lock file of all this user's workers on this machine. */
const char *machine_lock_file(void);

/* Waits for the lock, and returns a descriptor that holds it until it is closed. Fails with -1, as
 * when `cancel` becomes readable. */
int lock_take(const Lock *lock, int cancel, GError **error);
