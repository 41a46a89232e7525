/* The files that the profile runtime writes into a spool where the capture library is not loaded.
 */
#pragma once

#include "worker/capture/spool_reader.h"

/* Counts and removes one file of the spool. Unless the attempt is `over`, it passes over a file
 * that is still in use. */
void raw_file_take(SpoolReader *reader, const char *name, bool over);

/* Counts what was written to the files that were taken before the attempt was over. */
void raw_files_take_late(SpoolReader *reader);
