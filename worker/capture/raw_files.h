/* The files that the profile runtime writes into a spool where the capture library is not loaded.
 */
#pragma once

#include "worker/capture/spool_reader.h"

/* Counts and removes one file of the spool. Unless the attempt is `over`, it passes over a file
 * that is still in use. */
void raw_file_take(SpoolReader *reader, const char *name, bool over);

/* A file that was taken early stays behind, empty, in case its process writes to it again. This
 * counts and removes those of the processes that have ended; without a census, all of them. */
void raw_files_take_late(SpoolReader *reader, const Census *census);

/* The process id in a raw file's name. */
uint32_t raw_file_writer(const char *name);
