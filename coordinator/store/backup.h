/* A coordinator's whole state in one file: its jobs, their files, the test times and the
 * credentials. Shipped trees are left out, since they are a cache that may be very large.
 *
 * The file is an SQLite database with one table, `pieces`. Each row holds up to 8 MiB of one file
 * of the state folder, with a checksum. `state.db` is copied at one moment, and decides which jobs'
 * files belong to the backup. */
#pragma once

#include "shared/base/error.h"

#include <stdint.h>

/* Safe while a coordinator runs on the folder. The file appears whole or not at all, with mode
 * 0600. Sets `jobs` to the number of jobs in it. */
bool backup_write(const char *state, const char *path, unsigned *jobs, GError **error);

/* `state` must be missing or empty, and gets nothing from a backup that is damaged. Numbers of new
 * jobs start 10,000 after the backup's latest, so that they do not repeat those of the jobs that it
 * lacks. */
bool backup_restore(const char *path, const char *state, unsigned *jobs, GError **error);
