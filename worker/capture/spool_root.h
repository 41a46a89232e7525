/* The folder that holds one job's spools on one machine, laid out as preload/protocol.h says.
 * Thread-safe. */
#pragma once

#include "shared/base/bytes.h"
#include "worker/capture/settings.h"

typedef struct Depot Depot;

/* Under the job's spool folder, or else on a roomy tmpfs, or else in its scratch folder. */
Depot *depot_new(const OpenJob *job, GError **error);
void depot_free(Depot *depot); /* removes the folder; accepts NULL */

/* Removes the depot of a job whose process was killed. */
void depot_remove_abandoned(const char *scratch);

/* It holds nothing that LD_PRELOAD or LLVM_PROFILE_FILE would misread. */
const char *depot_path(const Depot *depot);

/* Makes a new spool folder, and returns its path. */
char *depot_add_spool(Depot *depot, GError **error);
void depot_remove_spool(Depot *depot, const char *path);

/* Fails, as the machine's fault, if there is no room for `size` more bytes. */
bool depot_check_room(const Depot *depot, uint64_t size, GError **error);

/* Sets the error for a depot that was full, and returns false. */
bool depot_fail_full(const Depot *depot, GError **error);

/* Saves a damaged file where it outlasts the job, and returns its path. NULL if that fails, or once
 * a few have been saved. */
char *depot_set_aside(Depot *depot, const char *name, Bytes content);

/* Call before taking `size` bytes out of one spool, so that the peak is noticed. */
void depot_gauge(Depot *depot, uint64_t size);
uint64_t depot_peak(Depot *depot);
