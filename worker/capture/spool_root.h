/* The folder that holds one job's spools on one machine, laid out as preload/protocol.h says.
 * Thread-safe. */
#pragma once

#include "shared/base/bytes.h"
#include "worker/capture/settings.h"

typedef struct SpoolRoot SpoolRoot;

/* Under the job's spool folder, or else on a roomy tmpfs, or else in its scratch folder. */
SpoolRoot *spool_root_new(const OpenJob *job, GError **error);
void spool_root_free(SpoolRoot *root); /* removes the folder; accepts NULL */

/* Removes the spool root of a job whose process was killed. */
void spool_root_remove_abandoned(const char *scratch);

/* It holds nothing that LD_PRELOAD or LLVM_PROFILE_FILE would misread. */
const char *spool_root_path(const SpoolRoot *root);

/* Makes a new spool folder, and returns its path. */
char *spool_root_add_spool(SpoolRoot *root, GError **error);
void spool_root_remove_spool(SpoolRoot *root, const char *path);

/* Fails, as the machine's fault, if there is no room for `size` more bytes. */
bool spool_root_check_room(const SpoolRoot *root, uint64_t size, GError **error);

/* Sets the error for a spool root that was full, and returns false. */
bool spool_root_fail_full(const SpoolRoot *root, GError **error);

/* Saves a damaged file where it outlasts the job, and returns its path. NULL if that fails, or once
 * a few have been saved. */
char *spool_root_set_aside(SpoolRoot *root, const char *name, Bytes content);

/* Call before taking `size` bytes out of one spool, so that the peak is noticed. */
void spool_root_gauge(SpoolRoot *root, uint64_t size);
uint64_t spool_root_peak(SpoolRoot *root);
